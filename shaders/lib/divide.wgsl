// Division and the square root as IEEE 754 has them, on the bits of floats. The dollar sign stands for 32 or 64.
//
// A GPU multiplies by a rounded reciprocal, so that n / n need not be 1. Its answer serves here only as an estimate of
// the significand, which the residual then corrects. That is taken in integers, where it is exact with or without fma and
// no compiler rearranges it. It is small, so the products that it comes from may wrap.

// In abstract integers, since naga computes no constants from 64-bit ones.
const PLACES_$ = select(23u, 52u, $ == 64);
const BIAS_$ = (1 << ($u - PLACES_$ - 2u)) - 1;
const LEADING_$ = vec4(u$(1 << PLACES_$));
const FRACTION_$ = vec4(u$((1 << PLACES_$) - 1));
const ONE_$ = vec4(u$(BIAS_$ << PLACES_$));
const INFINITY_$ = vec4(u$((2 * BIAS_$ + 1) << PLACES_$));
const NAN_$ = vec4(u$((4 * BIAS_$ + 3) << (PLACES_$ - 1u)));
const SIGN_$ = vec4(~u$(((1 << ($u - 2u)) - 1) * 2 + 1));
const ZERO_$ = vec4(u$(0));
// The floats from here to twice as far have no fraction.
const WHOLE_$ = f$(1 << PLACES_$);

// Either may be off by 30 units in the last place of an f32, which is all that Vulkan promises of an f64 too.
fn estimate_quotient_$(a: vec4<f$>, b: vec4<f$>) -> vec4<f$> { return a / b; }
fn estimate_root_$(x: vec4<f$>) -> vec4<f$> { return sqrt(x); }

// Both are within some 30 units in their own last place: an f64 gains the rest of its digits in two of Newton's steps.
fn near_reciprocal_$(x: vec4<f$>) -> vec4<f$> {
    var reciprocal = estimate_quotient_$(vec4(f$(1)), x);
    if $ == 64 {
        reciprocal += (1.0 - reciprocal * x) * reciprocal;
        reciprocal += (1.0 - reciprocal * x) * reciprocal;
    }
    return reciprocal;
}

fn near_root_$(x: vec4<f$>) -> vec4<f$> {
    var root = estimate_root_$(x);
    if $ == 64 {
        let reciprocal = estimate_quotient_$(vec4(f$(0.5)), root);
        root += (x - root * root) * reciprocal;
        root += (x - root * root) * reciprocal;
    }
    return root;
}

fn signed_$(a: vec4<u$>) -> vec4<i$> { return bitcast<vec4<i$>>(a); }
fn unsigned_$(a: vec4<i$>) -> vec4<u$> { return bitcast<vec4<u$>>(a); }
fn significand_$(a: vec4<u$>) -> vec4<u$> { return (a & FRACTION_$) | LEADING_$; }
fn unit_$(a: vec4<u$>) -> vec4<f$> { return bitcast<vec4<f$>>((a & FRACTION_$) | ONE_$); }

// A subnormal magnitude gets a leading one, and an exponent field of 0 or less.
fn normalised_$(a: vec4<u$>) -> vec4<u$> {
    let raised = bitcast<vec4<u$>>(vec4<f$>(signed_$(a))) - (ONE_$ + LEADING_$ * u$(PLACES_$ - 1u));
    return select(a, raised, a < LEADING_$);
}

// A small residual times `per_unit`, rounded to a whole number. That is the floor, or 1 more.
fn steps_$(residual: vec4<u$>, per_unit: vec4<f$>) -> vec4<u$> {
    let anchor = vec4(1.5 * WHOLE_$);
    // The sum of whole numbers is exact, however the device rounds.
    return bitcast<vec4<u$>>(round(vec4<f$>(signed_$(residual)) * per_unit) + anchor) - bitcast<vec4<u$>>(anchor);
}

// The significand of a, doubled if it is less than that of b, and moved up by the places of a quotient.
fn dividend_$(a: vec4<u$>, b: vec4<u$>) -> vec4<u$> {
    return select(a, a + a, significand_$(a) < significand_$(b)) << vec4(PLACES_$);
}

// The significand of the quotient, rounded to nearest.
fn divide_significands_$(a: vec4<u$>, b: vec4<u$>) -> vec4<u$> {
    let divisor = significand_$(b);
    let reciprocal = near_reciprocal_$(unit_$(b));
    let exponent = select(ONE_$ - LEADING_$, ONE_$ - LEADING_$ - LEADING_$, significand_$(a) < divisor);
    var quotient = bitcast<vec4<u$>>(unit_$(a) * reciprocal) - exponent;
    // With half of the divisor added, the floor is the nearest. No quotient lies halfway.
    let raised = dividend_$(a, b) + (divisor >> vec4(1u));
    quotient += steps_$(raised - quotient * divisor, reciprocal * (1.0 / WHOLE_$));
    return quotient - ((raised - quotient * divisor) >> vec4($u - 1u));
}

// Whether a magnitude is within the middle half of the exponents, where no quotient leaves the normal range.
fn is_moderate_$(a: vec4<u$>) -> vec4<bool> {
    let reach = vec4(u$((BIAS_$ / 2) << PLACES_$));
    return a - (ONE_$ - reach) < reach + reach;
}

fn divide_$(a: vec4<u$>, b: vec4<u$>) -> vec4<u$> {
    var x = a & ~SIGN_$;
    var y = b & ~SIGN_$;
    let is_plain = all((is_moderate_$(x) | (x == ZERO_$)) & is_moderate_$(y));
    if !is_plain {
        x = normalised_$(x);
        y = normalised_$(y);
    }
    let quotient = divide_significands_$(x, y);
    // The fractions borrow from the exponents just where the quotient was doubled.
    var magnitude = select(((x - y + (ONE_$ - LEADING_$)) & INFINITY_$) + quotient, ZERO_$, x == ZERO_$);
    if !is_plain {
        magnitude = special_quotient_$(a & ~SIGN_$, b & ~SIGN_$, scaled_quotient_$(x, y, quotient));
    }
    return magnitude | ((a ^ b) & SIGN_$);
}

// The quotient of normalised magnitudes, which may overflow or be subnormal.
fn scaled_quotient_$(x: vec4<u$>, y: vec4<u$>, quotient: vec4<u$>) -> vec4<u$> {
    let gap = (signed_$(x) >> vec4(PLACES_$)) - (signed_$(y) >> vec4(PLACES_$));
    let field = gap + select(vec4(i$(BIAS_$)), vec4(i$(BIAS_$ - 1)), significand_$(x) < significand_$(y));
    // Two more places keep the residual's sign, so that rounding again gives what rounding once would.
    let residual = signed_$(dividend_$(x, y) - quotient * significand_$(y));
    let fine = (quotient << vec4(2u)) + unsigned_$(clamp(residual, vec4(i$(-1)), vec4(i$(1))));
    let places = vec4<u32>(clamp(3 - vec4<i32>(field), vec4(2), vec4(i32(PLACES_$) + 4)));
    let one = vec4(u$(1));
    let rounded = (fine + (one << (places - 1u)) - one + ((fine >> places) & one)) >> places;
    let above_least = unsigned_$(clamp(field - 1, vec4(i$(0)), vec4(i$(2 * BIAS_$))));
    return min(rounded + (above_least << vec4(PLACES_$)), INFINITY_$);
}

fn special_quotient_$(x: vec4<u$>, y: vec4<u$>, otherwise: vec4<u$>) -> vec4<u$> {
    let vanishes = (x == ZERO_$) | (y == INFINITY_$);
    let diverges = (y == ZERO_$) | (x == INFINITY_$);
    let is_undefined = (vanishes & diverges) | (max(x, y) > INFINITY_$);
    return select(select(select(otherwise, ZERO_$, vanishes), INFINITY_$, diverges), NAN_$, is_undefined);
}

fn square_root_$(a: vec4<u$>) -> vec4<u$> {
    let x = normalised_$(a & ~SIGN_$);
    // An odd power of two goes into the significand, which is then below 4.
    let odd = ~x & LEADING_$;
    let square = select(x + x, x, odd == ZERO_$) << vec4(PLACES_$);
    let estimate = near_root_$(bitcast<vec4<f$>>(bitcast<vec4<u$>>(unit_$(x)) + odd));
    var nearest = bitcast<vec4<u$>>(estimate) - (ONE_$ - LEADING_$);
    // A root rounds to n or more if its square exceeds n (n - 1).
    nearest += steps_$(square - nearest * (nearest - 1), estimate_quotient_$(vec4(0.5 / WHOLE_$), estimate));
    nearest -= (square - nearest * (nearest - 1) - 1) >> vec4($u - 1u);
    let magnitude = (((x + ONE_$) >> vec4(1u)) & INFINITY_$) - LEADING_$ + nearest;
    // Subtracting 1 takes zero round to beyond the NaNs.
    return select(select(a, magnitude, a - 1 < INFINITY_$ - 1), NAN_$, a > SIGN_$);
}
