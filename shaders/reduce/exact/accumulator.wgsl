// Exact sums of elements (SUMS) and of their products (PRODUCTS), in 32-bit integer arithmetic.
//
// An element is ±significand × 2^place. Each invocation keeps a window of places, into which nearly all real data
// falls. Such elements are shifted to the window's base, cut into 13-bit limbs and added in registers, column by
// column, with no carries. A quad with an element outside it goes straight to the counters of counters.wgsl, where
// positive and negative terms have a number each.

const FRACTION_BITS = select(23u, 20u, WIDE);
// The place of infinities and NaNs.
const NON_FINITE = select(254u, 2046u, WIDE);
const WINDOW = 26u;
// Places that a new window leaves above the largest element seen.
const HEADROOM = 6u;
const DIGIT = 0x3ffffffu;
const LIMB = 0x1fffu;

struct Parts {
    lo: vec4<u32>,
    hi: vec4<u32>,
    place: vec4<u32>,
    // All ones or zero.
    negative: vec4<u32>,
}

// Two limbs each.
struct Digits {
    d0: vec4<u32>,
    d1: vec4<u32>,
    d2: vec4<u32>,
}

struct Limbs {
    l0: vec4<i32>,
    l1: vec4<i32>,
    l2: vec4<i32>,
    l3: vec4<i32>,
    l4: vec4<i32>,
    l5: vec4<i32>,
}

// Four running sums; see recover_sum.
struct Columns {
    wrapped: vec4<i32>,
    coarse: vec4<i32>,
}

// The windows' bases for the two factors. Floats start with windows that nothing fits.
var<private> base: vec2<u32> = vec2(select(0u, SIGN, FLOAT));
// Quads that may miss the windows before they move. It doubles each time, which bounds the cost on scattered data.
var<private> patience: u32;
var<private> misses_left: u32;
var<private> sums: Columns;
var<private> products_0: Columns;
var<private> products_4: Columns;
var<private> products_8: Columns;

// Lanes that are not live become zero.
fn parts(q: Quad, live: vec4<bool>) -> Parts {
    let words = as_64(choose(Quad(), q, live));
    let top = select(words.lo, words.hi, WIDE);
    let negative = select(vec4(0u), sign_mask(top), FLOAT || SIGNED_INTEGER);
    if FLOAT {
        let magnitude = top & vec4(~SIGN);
        let place = max(magnitude >> vec4(FRACTION_BITS), vec4(1u)) - 1u;
        // What is left of the exponent field is the leading bit.
        let leading = magnitude - (place << vec4(FRACTION_BITS));
        return Parts(select(leading, words.lo, WIDE), select(vec4(0u), leading, WIDE), place, negative);
    }
    let hi = (words.hi ^ negative) - select(vec4(0u), negative, words.lo == vec4(0u));
    return Parts((words.lo ^ negative) - negative, select(vec4(0u), hi, WIDE), vec4(0u), negative);
}

fn is_outside(a: Parts, window: u32) -> vec4<bool> {
    return ((a.lo | a.hi) != vec4(0u)) & (a.place - window >= vec4(WINDOW));
}

fn window_for(a: Parts) -> u32 {
    let top = lane_max(select(a.place, vec4(0u), a.place == vec4(NON_FINITE)));
    return clamp(top + HEADROOM + 1u, WINDOW, NON_FINITE) - WINDOW;
}

fn align(a: Parts, window: u32, dropped: bool) -> Digits {
    let lo = select(a.lo, vec4(0u), dropped);
    let hi = select(a.hi, vec4(0u), dropped);
    let beyond_one_digit = LIMBS > 2u && (WIDE || !FLOAT);
    let d1 = select(vec4(0u), ((lo >> vec4(26u)) | (hi << vec4(6u))) & vec4(DIGIT), beyond_one_digit);
    let digits = Digits(select(lo, lo & vec4(DIGIT), beyond_one_digit), d1, hi >> vec4(20u));
    if !FLOAT {
        return digits;
    }
    // Outside the window the digits are zero, whatever the shift, but one of 32 or more is undefined.
    let up = (a.place - window) & vec4(31u);
    let down = (26u - up) & vec4(31u);
    return Digits(
        (digits.d0 << up) & vec4(DIGIT),
        ((digits.d1 << up) & vec4(DIGIT)) | (digits.d0 >> down),
        (digits.d2 << up) | (digits.d1 >> down),
    );
}

// Limbs that the type cannot reach are constant zeros, so that their products cost nothing.
fn limb(digit: vec4<u32>, index: u32, negative: vec4<u32>) -> vec4<i32> {
    let bits = select(digit & vec4(LIMB), digit >> vec4(13u), index % 2u == 1u);
    return select(vec4(0), bitcast<vec4<i32>>((bits ^ negative) - negative), index < LIMBS);
}

fn limbs(d: Digits, negative: vec4<u32>) -> Limbs {
    return Limbs(
        limb(d.d0, 0u, negative), limb(d.d0, 1u, negative), limb(d.d1, 2u, negative),
        limb(d.d1, 3u, negative), limb(d.d2, 4u, negative), limb(d.d2, 5u, negative),
    );
}

// Without a multiplication by the sign, which takes four times as long as an addition on most GPUs.
fn signed_sum(digits: vec4<u32>, negative: vec4<u32>, first_limb: u32) -> i32 {
    return select(0, bitcast<i32>(lane_sum(digits ^ negative) - lane_sum(negative)), first_limb < LIMBS);
}

fn add_columns(columns: Columns, terms: vec4<i32>) -> Columns {
    return Columns(columns.wrapped + terms, columns.coarse + (terms >> vec4(16u)));
}

// A column is at most 24 products of 26 bits. For a square, half of them are the same and are computed once.
fn add_products(x: Limbs, y: Limbs) {
    products_0 = add_columns(products_0, vec4(
        dot(x.l0, y.l0),
        dot(x.l0, y.l1) + dot(x.l1, y.l0),
        dot(x.l0, y.l2) + dot(x.l2, y.l0) + dot(x.l1, y.l1),
        dot(x.l0, y.l3) + dot(x.l3, y.l0) + dot(x.l1, y.l2) + dot(x.l2, y.l1),
    ));
    if LIMBS <= 2u {
        return;
    }
    products_4 = add_columns(products_4, vec4(
        dot(x.l0, y.l4) + dot(x.l4, y.l0) + dot(x.l1, y.l3) + dot(x.l3, y.l1) + dot(x.l2, y.l2),
        dot(x.l0, y.l5) + dot(x.l5, y.l0) + dot(x.l1, y.l4) + dot(x.l4, y.l1) + dot(x.l2, y.l3) + dot(x.l3, y.l2),
        dot(x.l1, y.l5) + dot(x.l5, y.l1) + dot(x.l2, y.l4) + dot(x.l4, y.l2) + dot(x.l3, y.l3),
        dot(x.l2, y.l5) + dot(x.l5, y.l2) + dot(x.l3, y.l4) + dot(x.l4, y.l3),
    ));
    if LIMBS <= 4u {
        return;
    }
    products_8 = add_columns(products_8, vec4(
        dot(x.l3, y.l5) + dot(x.l5, y.l3) + dot(x.l4, y.l4),
        dot(x.l4, y.l5) + dot(x.l5, y.l4),
        dot(x.l5, y.l5),
        0,
    ));
}

// The first counters of the numbers for positive and for negative terms.
const SUM_STARTS = vec2(SUM_AT, NEGATIVE_SUM_AT);
const PRODUCT_STARTS = vec2(PRODUCT_AT, NEGATIVE_PRODUCT_AT);

fn deposit_signed(starts: vec2<u32>, place: u32, magnitude: vec4<u32>, negative: bool) {
    deposit_weighted(select(starts.x, starts.y, negative), place, magnitude);
}

// Only here does the weight of the present run come in, so elements that stay in the registers cost no more for it.
fn deposit_weighted(start: u32, place: u32, magnitude: vec4<u32>) {
    if !WEIGHTED {
        deposit(start, place, magnitude);
        return;
    }
    var words = magnitude;
    var shifted = place + (run.y >> 16u);
    loop {
        let p = mul_wide(words.xxxx, run.zwzw);
        let middle = p.hi.x + p.lo.y;
        deposit(start, shifted, vec4(p.lo.x, middle, p.hi.y + u32(middle < p.lo.y), 0u));
        words = vec4(words.yzw, 0u);
        shifted += 32u;
        continuing { break if all(words == vec4(0u)); }
    }
}

fn deposit_column(starts: vec2<u32>, place: u32, wrapped: i32, coarse: i32) {
    let sum = recover_sum(bitcast<u32>(wrapped), coarse);
    let negative = sum.y >= SIGN;
    let magnitude = select(sum, vec2(0u - sum.x, ~sum.y + u32(sum.x == 0u)), negative);
    if (sum.x | sum.y) != 0u {
        deposit_signed(starts, place, vec4(magnitude, 0u, 0u), negative);
    }
}

// Empties the registers into the counters, by rotating their columns through the first until all are zero.
fn flush() {
    for (var place = base.x; SUMS && any((sums.wrapped | sums.coarse) != vec4(0)); place += 26u) {
        deposit_column(SUM_STARTS, place, sums.wrapped.x, sums.coarse.x);
        sums = rotate_in(sums, Columns());
    }
    for (var place = base.x + base.y; PRODUCTS && has_products(); place += 13u) {
        deposit_column(PRODUCT_STARTS, place, products_0.wrapped.x, products_0.coarse.x);
        products_0 = rotate_in(products_0, products_4);
        if LIMBS > 2u {
            products_4 = rotate_in(products_4, products_8);
        }
        if LIMBS > 4u {
            products_8 = rotate_in(products_8, Columns());
        }
    }
}

fn has_products() -> bool {
    let wrapped = products_0.wrapped | products_4.wrapped | products_8.wrapped;
    return any((wrapped | products_0.coarse | products_4.coarse | products_8.coarse) != vec4(0));
}

fn rotate_in(columns: Columns, next: Columns) -> Columns {
    return Columns(vec4(columns.wrapped.yzw, next.wrapped.x), vec4(columns.coarse.yzw, next.coarse.x));
}

// The whole product of two significands, each (lo, hi).
fn significand_product(a: vec2<u32>, b: vec2<u32>) -> vec4<u32> {
    let p = mul_wide(a.xxyy, b.xyxy);
    if !WIDE {
        return vec4(p.lo.x, p.hi.x, 0u, 0u);
    }
    // The middle products have 53 bits each, so their sum fits.
    let middle = add_64(p, Quad64(p.lo.zzzz, p.hi.zzzz));
    return add_128(vec4(p.lo.x, p.hi.x, p.lo.w, p.hi.w), vec4(0u, middle.lo.y, middle.hi.y, 0u));
}

// Adds the element, or pair, of the first lane directly to the counters.
fn spill_first(a: Parts, b: Parts) {
    let x = vec3(a.lo.x, a.hi.x, a.place.x);
    let y = vec3(b.lo.x, b.hi.x, b.place.x);
    let negative = a.negative.x != 0u;
    let product_negative = PAIRED && a.negative.x != b.negative.x;
    if x.z == NON_FINITE || y.z == NON_FINITE {
        let infinity = vec3(select(vec2(1u << 23u, 0u), vec2(0u, 1u << 20u), WIDE), NON_FINITE);
        let x_is_undefined = (x.z == NON_FINITE && any(x != infinity)) || (x.x | x.y) == 0u;
        let y_is_undefined = (y.z == NON_FINITE && any(y != infinity)) || (y.x | y.y) == 0u;
        let infinity_at = INFINITY_AT + u32(select(product_negative, negative, SUMS));
        count(select(infinity_at, NAN_AT, x_is_undefined || y_is_undefined), 1u);
        return;
    }
    if SUMS {
        deposit_signed(SUM_STARTS, x.z, vec4(x.xy, 0u, 0u), negative);
    }
    if PRODUCTS {
        deposit_signed(PRODUCT_STARTS, x.z + y.z, significand_product(x.xy, y.xy), product_negative);
    }
}

// The other lanes move down, and a zero comes in.
fn without_first(a: Parts) -> Parts {
    return Parts(vec4(a.lo.yzw, 0u), vec4(a.hi.yzw, 0u), vec4(a.place.yzw, 0u), a.negative.yzwx);
}

// Every lane, missed or not, so that invocations that spill together do not diverge.
fn spill(first: Parts, second: Parts) {
    var a = first;
    var b = second;
    loop {
        spill_first(a, b);
        a = without_first(a);
        b = without_first(b);
        continuing { break if all((a.lo | a.hi | b.lo | b.hi) == vec4(0u)); }
    }
}

fn misses(a: Parts, b: Parts) -> bool {
    return FLOAT && any(is_outside(a, base.x) | (vec4(PAIRED) & is_outside(b, base.y)));
}

// Adds the elements `a`, and the products `a × b`. Unless PAIRED, `b` is `a`.
fn accumulate(a: Parts, b: Parts) {
    var missed = misses(a, b);
    if missed {
        if misses_left == 0u {
            flush();
            base = vec2(window_for(a), window_for(b));
            patience = 2u * patience + 4u;
            misses_left = patience;
            missed = misses(a, b);
        }
        misses_left--;
        if missed {
            spill(a, b);
        }
    }
    let x = align(a, base.x, missed);
    if SUMS {
        let n = a.negative;
        sums = add_columns(sums, vec4(signed_sum(x.d0, n, 0u), signed_sum(x.d1, n, 2u), signed_sum(x.d2, n, 4u), 0));
    }
    if PRODUCTS && PAIRED {
        add_products(limbs(x, a.negative ^ b.negative), limbs(align(b, base.y, missed), vec4(0u)));
    } else if PRODUCTS {
        let factor = limbs(x, vec4(0u));
        add_products(factor, factor);
    }
}
