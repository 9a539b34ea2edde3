// Rounds statistics from exact totals, as the host does, with an invocation for each.
//
// The totals of a result are the 64-bit counters of counters.wgsl, and then some sets of extremes.

// As the host's `Statistic` numbers them, after the two counts.
const MIN = 2u;
const MAX = 3u;
const SUM = 4u;
const MEAN = 5u;
const VARIANCE = 6u;
const STD = 7u;
const NORM = 8u;

struct Params {
    // Of each number, the first counter for positive terms, that for negative ones or 0, the digits, and their shift in limbs.
    weight: vec4<u32>,
    sum: vec4<u32>,
    squares: vec4<u32>,
    ddof: vec2<u32>,
    // The format of the outputs.
    fraction_bits: u32,
    bias: u32,
    // The exponent of the sum's unit.
    unit: i32,
    spacing: u32,
    counters: u32,
    extremes: u32,
    // Each result has so many statistics, from the first on.
    first_statistic: u32,
    statistics: u32,
    skip_nan: u32,
    first_output: u32,
    outputs: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(2) var<storage> totals: array<vec2<u32>>;

// Where this invocation's totals are.
var<private> start: u32;
var<private> was_negative: bool;

fn is_counted(counter: u32) -> bool {
    return any(totals[start + counter] != vec2(0u));
}

// A counter as a digit, in its place within a limb.
fn term(first: u32, digits: u32, bit: u32) -> vec4<u32> {
    let digit = bit / params.spacing;
    if first == 0u || digit >= digits {
        return vec4(0u);
    }
    let counter = totals[start + first + digit];
    return vec4(shifted_left(counter, bit % 32u), shifted_left(vec2(counter.y, 0u), bit % 32u).y, 0u);
}

fn is_complete(bit: u32) -> bool {
    return bit % 32u == 0u && all(pending == sign_mask(pending).wwww);
}

// The magnitude of a number of `params`. A negative one takes a second try, the other way round.
fn load(number: vec4<u32>) -> Number {
    var firsts = number.xy;
    loop {
        begin(i32(number.w));
        for (var bit = 0u; bit < number.z * params.spacing || !is_complete(bit); bit += params.spacing) {
            add_difference(term(firsts.x, number.z, bit), term(firsts.y, number.z, bit));
            if (bit + params.spacing) % 32u == 0u {
                push_limb();
            }
        }
        was_negative = firsts.x != number.x;
        firsts = firsts.yx;
        continuing { break if !drops_negative(); }
    }
    return made;
}

fn float_bits(magnitude: Scaled, is_negative: bool) -> vec2<u32> {
    let sign = shifted_left(vec2(select(0u, 2u * params.bias + 2u, is_negative), 0u), params.fraction_bits);
    return nearest_float(magnitude, params.fraction_bits, i32(params.bias)) | sign;
}

fn extreme(is_least: bool) -> vec2<u32> {
    var best = vec2(0u);
    let first = start + params.counters + u32(!is_least);
    for (var at = first; at < first + 2u * params.extremes; at += 2u) {
        best = select(best, totals[at], words_less(best, totals[at]));
    }
    // The least is kept inverted.
    best ^= select(vec2(0u), vec2(ALL_ONES, select(0u, ALL_ONES, WIDE)), is_least);
    return float_bits(magnitude_of_key(best), sign_of_key(best) != 0u);
}

fn bits_of_statistic(statistic: u32) -> vec2<u32> {
    let nan = shifted_left(vec2(4u * params.bias + 3u, 0u), params.fraction_bits - 1u);
    let is_spread = statistic == VARIANCE || statistic == STD;
    let infinities = vec2(is_counted(INFINITY_AT), is_counted(INFINITY_AT + 1u));
    // With `&&`, a branch on the uniform alone makes Mesa 22.3 compile the shader anew for every dispatch.
    if (params.skip_nan == 0u) & is_counted(NAN_AT) {
        return nan;
    }
    if statistic == MIN || statistic == MAX {
        return select(nan, extreme(statistic == MIN), is_counted(VALID_AT));
    }
    if statistic >= SUM && any(infinities) {
        let infinity = float_bits(Scaled(vec2(1u), 4096), infinities.y && statistic != NORM);
        return select(infinity, nan, is_spread || (all(infinities) && statistic != NORM));
    }
    let count = vec4(VALID_AT + statistic, 0u, 1u, 0u);
    var dividend = load(select(select(params.sum, params.squares, statistic == NORM), count, statistic < SUM));
    let is_negative = was_negative && !is_spread;
    let one = small_number(1u, 0u);
    var divisor = one;
    if statistic == MEAN || is_spread {
        divisor = load(params.weight);
    }
    if is_spread {
        // (n Σx² − (Σx)²) / (n (n − ddof))
        dividend = product_difference(divisor, load(params.squares), dividend, dividend);
        let freedom = product_difference(divisor, one, small_number(params.ddof.x, params.ddof.y), one);
        divisor = product_difference(divisor, freedom, Number(), Number());
    }
    let unit = params.unit * (i32(statistic >= SUM) + i32(statistic >= VARIANCE));
    let magnitude = leading_bits(dividend, unit, divisor, statistic >= STD, params.fraction_bits + 4u);
    return select(float_bits(magnitude, is_negative), nan, divisor.len == 0u);
}

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < params.outputs {
        share = vec2(id.x, params.outputs);
        start = id.x / params.statistics * (params.counters + 2u * params.extremes);
        let bits = bits_of_statistic(params.first_statistic + id.x % params.statistics);
        put(vec4(params.first_output + id.x), LANES == vec4(0u), output_of(Quad64(bits.xxxx, bits.yyyy)));
    }
}
