// Exact weighted sums of segments. A workgroup takes one piece of a segment, and an invocation one short run at a time.
//
// All numbers are polynomials in 2^16. An invocation adds up the digits of its run's values, and of their squares, in
// registers; only then does it multiply by the run's weight and add to the workgroup's totals. A float's digits start
// at a place that its exponent picks, one for each 16 binades, and a change of place ends such a sum early.

// The words of a piece's result, before the digits at WEIGHT_AT, SUM_AT and SQUARES_AT.
const COUNT_AT = 0u;
const INVERTED_LEAST_AT = 1u;
const GREATEST_AT = 3u;

struct Params {
    nodata_first: vec2<u32>,
    nodata_last: vec2<u32>,
}

@group(0) @binding(0) var<uniform> params: Params;
// For each piece the range of its runs in this table. A run is its first element, its length | its weight's shift << 16,
// and its weight's significand.
@group(0) @binding(1) var<storage> table: array<vec4<u32>>;
@group(0) @binding(2) var<storage, read_write> results: array<i32>;

var<workgroup> sh_totals: array<atomic<i32>, RESULT_WORDS>;
var<workgroup> sh_extremes: array<atomic<u32>, 4>;

var<private> run_start: u32;
var<private> run_len: u32;
var<private> weight: array<u32, 5>;
var<private> weight_len: u32;
var<private> weight_place: u32;

var<private> place: u32;
var<private> count: i32;
var<private> sum: array<i32, DIGITS>;
var<private> squares: array<i32, 2u * DIGITS>;
var<private> inverted_least: Quad;
var<private> greatest: Quad;

// The five digits of `bits << shift`, for a shift below 16.
fn digits_of(bits: vec2<u32>, shift: u32) -> array<u32, 5> {
    let d = vec4(bits.x & 0xffffu, bits.x >> 16u, bits.y & 0xffffu, bits.y >> 16u) << vec4(shift);
    let low = d & vec4(0xffffu);
    let high = d >> vec4(16u);
    return array(low.x, low.y | high.x, low.z | high.y, low.w | high.z, high.w);
}

fn add_total(at: u32, digit: i32) {
    if digit != 0 {
        atomicAdd(&sh_totals[at], digit);
    }
}

// Adds `value` times the weight, from the word `first` on. |value| is below 2^28.
fn add_weighted(first: u32, value: i32) {
    if value == 0 {
        return;
    }
    let at = first + weight_place;
    var carry = 0;
    for (var i = 0u; i < weight_len; i++) {
        let product = u32(value & 0xffff) * weight[i];
        carry += i32(product & 0xffffu);
        add_total(at + i, carry & 0xffff);
        carry = (carry >> 16u) + i32(product >> 16u) + (value >> 16u) * i32(weight[i]);
    }
    add_total(at + weight_len, carry & 0xffff);
    add_total(at + weight_len + 1u, carry >> 16u);
}

fn flush_sums() {
    for (var i = 0u; i < DIGITS; i++) {
        add_weighted(SUM_AT + place + i, sum[i]);
        sum[i] = 0;
    }
    for (var i = 0u; i < 2u * DIGITS; i++) {
        add_weighted(SQUARES_AT + 2u * place + i, squares[i]);
        squares[i] = 0;
    }
}

// An infinity passes for a finite value: the extremes tell the host to disregard the sums.
fn add_value(bits: vec2<u32>) {
    let top = select(bits.x, bits.y, WIDE);
    let negative = (FLOAT || SIGNED_INTEGER) && top >= SIGN;
    var magnitude = bits;
    var shift = 0u;
    if FLOAT {
        let fraction_bits = select(23u, 20u, WIDE);
        let field = (top & ~SIGN) >> fraction_bits;
        let leading = (top & ((1u << fraction_bits) - 1u)) | (min(field, 1u) << fraction_bits);
        magnitude = select(vec2(leading, 0u), vec2(bits.x, leading), WIDE);
        shift = max(field, 1u) % 16u;
        if field / 16u != place && any(magnitude != vec2(0u)) {
            flush_sums();
            place = field / 16u;
        }
    } else if negative {
        magnitude = vec2(0u - bits.x, select(0u, ~bits.y + u32(bits.x == 0u), WIDE));
    }
    var digits = digits_of(magnitude, shift);
    for (var i = 0u; i < DIGITS; i++) {
        sum[i] += select(i32(digits[i]), -i32(digits[i]), negative);
        for (var j = 0u; j <= i; j++) {
            let product = digits[i] * digits[j];
            let doubled = u32(i != j);
            squares[i + j] += i32((product & 0xffffu) << doubled);
            squares[i + j + 1u] += i32((product >> 16u) << doubled);
        }
    }
}

fn visit(at: u32, live: vec4<bool>, value: Quad) {
    let keys = key(value);
    let outside_nodata = key_less(keys, splat(params.nodata_first)) | key_less(splat(params.nodata_last), keys);
    let counts = live & (at + LANES - run_start < vec4(run_len)) & outside_nodata & !is_nan(value);
    greatest = choose(greatest, key_max(greatest, keys), counts);
    inverted_least = choose(inverted_least, key_max(inverted_least, invert(keys)), counts);
    let bits = as_64(value);
    for (var lane = 0u; lane < 4u; lane++) {
        if counts[lane] {
            count++;
            add_value(vec2(bits.lo[lane], bits.hi[lane]));
        }
    }
}

fn add_run(run: vec4<u32>) {
    run_start = run.x;
    run_len = run.y & 0xffffu;
    let shift = run.y >> 16u;
    let top_bit = select(firstLeadingBit(run.z), 32u + firstLeadingBit(run.w), run.w != 0u);
    weight = digits_of(run.zw, shift % 16u);
    weight_len = (top_bit + shift % 16u) / 16u + 1u;
    weight_place = shift / 16u;
    count = 0;
    for (var group = run_start / GROUP; group * GROUP < run_start + run_len; group++) {
        visit_group(group, false);
    }
    flush_sums();
    add_weighted(WEIGHT_AT, count);
    add_total(COUNT_AT, count);
}

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    for (var word = invocation; word < RESULT_WORDS; word += WG_SIZE) {
        atomicStore(&sh_totals[word], 0);
    }
    if invocation < 4u {
        atomicStore(&sh_extremes[invocation], 0u);
    }
    workgroupBarrier();

    let piece = table[workgroup.x];
    for (var run = piece.x + invocation; run < piece.y; run += WG_SIZE) {
        add_run(table[run]);
    }

    // A 64-bit maximum from 32-bit atomics: the high words first, then the low words of those that tie.
    let own = vec4(greatest_key(inverted_least), greatest_key(greatest));
    atomicMax(&sh_extremes[1], own.y);
    atomicMax(&sh_extremes[3], own.w);
    workgroupBarrier();
    atomicMax(&sh_extremes[0], select(0u, own.x, own.y == atomicLoad(&sh_extremes[1])));
    atomicMax(&sh_extremes[2], select(0u, own.z, own.w == atomicLoad(&sh_extremes[3])));
    workgroupBarrier();

    for (var word = invocation; word < RESULT_WORDS; word += WG_SIZE) {
        var result = atomicLoad(&sh_totals[word]);
        if word >= INVERTED_LEAST_AT && word < GREATEST_AT + 2u {
            result = bitcast<i32>(atomicLoad(&sh_extremes[word - INVERTED_LEAST_AT]));
        }
        results[workgroup.x * RESULT_WORDS + word] = result;
    }
}
