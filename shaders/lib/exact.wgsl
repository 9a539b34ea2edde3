// Exact sums of elements (SUMS) and of their products (PRODUCTS), in 32-bit integer arithmetic.
//
// An element is ±significand × 2^place. Each invocation keeps a window of places, into which nearly all real data
// falls. Such elements are shifted to the window's base, cut into 13-bit limbs and added in registers, column by
// column, with no carries. The few outside it go straight to the counters of counters.wgsl.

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
    // 1 or -1.
    sign: vec4<i32>,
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
    let sign = bitcast<vec4<i32>>(negative | vec4(1u));
    if FLOAT {
        let magnitude = top & vec4(~SIGN);
        let place = max(magnitude >> vec4(FRACTION_BITS), vec4(1u)) - 1u;
        // What is left of the exponent field is the leading bit.
        let leading = magnitude - (place << vec4(FRACTION_BITS));
        return Parts(select(leading, words.lo, WIDE), select(vec4(0u), leading, WIDE), place, sign);
    }
    let hi = (words.hi ^ negative) - select(vec4(0u), negative, words.lo == vec4(0u));
    return Parts((words.lo ^ negative) - negative, select(vec4(0u), hi, WIDE), vec4(0u), sign);
}

fn is_outside(a: Parts, window: u32) -> vec4<bool> {
    return ((a.lo | a.hi) != vec4(0u)) & (a.place - window >= vec4(WINDOW));
}

fn window_for(a: Parts) -> u32 {
    let top = lane_max(select(a.place, vec4(0u), a.place == vec4(NON_FINITE)));
    return clamp(top + HEADROOM + 1u, WINDOW, NON_FINITE) - WINDOW;
}

fn align(a: Parts, window: u32, dropped: vec4<bool>) -> Digits {
    let lo = select(a.lo, vec4(0u), dropped);
    let hi = select(a.hi, vec4(0u), dropped);
    let beyond_one_digit = LIMBS > 2u && (WIDE || !FLOAT);
    let d1 = select(vec4(0u), ((lo >> vec4(26u)) | (hi << vec4(6u))) & vec4(DIGIT), beyond_one_digit);
    let digits = Digits(lo & vec4(DIGIT), d1, hi >> vec4(20u));
    if !FLOAT {
        return digits;
    }
    let up = min(a.place - window, vec4(WINDOW - 1u));
    let down = 26u - up;
    return Digits(
        (digits.d0 << up) & vec4(DIGIT),
        ((digits.d1 << up) & vec4(DIGIT)) | (digits.d0 >> down),
        (digits.d2 << up) | (digits.d1 >> down),
    );
}

// Limbs that the type cannot reach are constant zeros, so that their products cost nothing.
fn limb(digit: vec4<u32>, index: u32, sign: vec4<i32>) -> vec4<i32> {
    let bits = select(digit & vec4(LIMB), digit >> vec4(13u), index % 2u == 1u);
    return select(vec4(0), bitcast<vec4<i32>>(bits) * sign, index < LIMBS);
}

fn limbs(d: Digits, sign: vec4<i32>) -> Limbs {
    return Limbs(
        limb(d.d0, 0u, sign), limb(d.d0, 1u, sign), limb(d.d1, 2u, sign),
        limb(d.d1, 3u, sign), limb(d.d2, 4u, sign), limb(d.d2, 5u, sign),
    );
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

fn deposit_column(first_slot: u32, place: u32, wrapped: i32, coarse: i32) {
    let sum = recover_sum(bitcast<u32>(wrapped), coarse);
    let negative = sum.y >= SIGN;
    deposit(first_slot, place, select(sum, vec2(0u - sum.x, ~sum.y + u32(sum.x == 0u)), negative), negative);
}

// Empties the registers into the counters, by rotating their columns through the first until all are zero.
fn flush() {
    for (var place = base.x; SUMS && any((sums.wrapped | sums.coarse) != vec4(0)); place += 26u) {
        deposit_column(SUM_SLOT, place, sums.wrapped.x, sums.coarse.x);
        sums = rotate_in(sums, Columns());
    }
    for (var place = base.x + base.y; PRODUCTS && has_products(); place += 13u) {
        deposit_column(PRODUCT_SLOT, place, products_0.wrapped.x, products_0.coarse.x);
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

// Adds one element, or pair, directly to the counters. Each is (lo, hi, place).
fn spill(a: vec3<u32>, b: vec3<u32>, negative: bool, product_negative: bool) {
    if a.z == NON_FINITE || b.z == NON_FINITE {
        let infinity = vec3(select(vec2(1u << 23u, 0u), vec2(0u, 1u << 20u), WIDE), NON_FINITE);
        let a_is_undefined = (a.z == NON_FINITE && any(a != infinity)) || (a.x | a.y) == 0u;
        let b_is_undefined = (b.z == NON_FINITE && any(b != infinity)) || (b.x | b.y) == 0u;
        let infinity_slot = INFINITY_SLOT + u32(select(product_negative, negative, SUMS));
        count(select(infinity_slot, NAN_SLOT, a_is_undefined || b_is_undefined), 1u, false);
        return;
    }
    if SUMS {
        deposit(SUM_SLOT, a.z, a.xy, negative);
    }
    if PRODUCTS {
        let product = mul_wide(a.xxyy, b.xyxy);
        deposit(PRODUCT_SLOT, a.z + b.z, vec2(product.lo.x, product.hi.x), product_negative);
        if WIDE {
            // The middle products have 53 bits each, so their sum fits.
            let middle = add_64(product, Quad64(product.lo.zzzz, product.hi.zzzz));
            deposit(PRODUCT_SLOT, a.z + b.z + 32u, vec2(middle.lo.y, middle.hi.y), product_negative);
            deposit(PRODUCT_SLOT, a.z + b.z + 64u, vec2(product.lo.w, product.hi.w), product_negative);
        }
    }
}

fn misses(a: Parts, b: Parts) -> vec4<bool> {
    return vec4(FLOAT) & (is_outside(a, base.x) | (vec4(PAIRED) & is_outside(b, base.y)));
}

// Adds the elements `a`, and the products `a × b`. Unless PAIRED, `b` is `a`.
fn accumulate(a: Parts, b: Parts) {
    let product_sign = select(vec4(1), a.sign * b.sign, PAIRED);
    var missed = misses(a, b);
    if any(missed) {
        if misses_left == 0u {
            flush();
            base = vec2(window_for(a), window_for(b));
            patience = 2u * patience + 4u;
            misses_left = patience;
            missed = misses(a, b);
        }
        misses_left--;
        for (var lanes = lane_sum(select(vec4(0u), vec4(1u, 2u, 4u, 8u), missed)); lanes != 0u; lanes &= lanes - 1u) {
            let lane = firstTrailingBit(lanes);
            let first = vec3(a.lo[lane], a.hi[lane], a.place[lane]);
            spill(first, vec3(b.lo[lane], b.hi[lane], b.place[lane]), a.sign[lane] < 0, product_sign[lane] < 0);
        }
    }
    let x = align(a, base.x, missed);
    if SUMS {
        let d0 = dot(bitcast<vec4<i32>>(x.d0), a.sign);
        sums = add_columns(sums, vec4(d0, dot(bitcast<vec4<i32>>(x.d1), a.sign), dot(bitcast<vec4<i32>>(x.d2), a.sign), 0));
    }
    if PRODUCTS && PAIRED {
        add_products(limbs(x, product_sign), limbs(align(b, base.y, missed), vec4(1)));
    } else if PRODUCTS {
        let factor = limbs(x, vec4(1));
        add_products(factor, factor);
    }
}
