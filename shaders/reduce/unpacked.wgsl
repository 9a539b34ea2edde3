// Floats in 32-bit integer arithmetic, which every GPU has and none flushes.

const FRACTION_BITS = select(23u, 20u, WIDE);
const MAX_FIELD = select(0xff, 0x7ff, WIDE);

// A magnitude. The significand's top bit has the weight that `field`, a biased exponent of any size, stands for.
struct Unpacked {
    significand: Quad64,
    field: vec4<i32>,
}

// The word with the sign and the exponent.
fn top_word(q: Quad) -> vec4<u32> {
    return select(as_64(q).lo, as_64(q).hi, WIDE);
}

fn field_of(q: Quad) -> vec4<i32> {
    return vec4<i32>(top_word(q) >> vec4(FRACTION_BITS)) & vec4(MAX_FIELD);
}

fn unpack(q: Quad) -> Unpacked {
    let bottom = select(vec4(0u), as_64(q).lo, WIDE);
    let fraction = ((top_word(q) << vec4(31u - FRACTION_BITS)) & vec4(~SIGN)) | (bottom >> vec4(21u));
    let leading_one = select(vec4(SIGN), vec4(0u), field_of(q) == vec4(0));
    return Unpacked(Quad64(bottom << vec4(11u), fraction | leading_one), max(field_of(q), vec4(1)));
}

// With the leading one in the top bit.
fn normalise(x: Unpacked) -> Unpacked {
    let hi_is_empty = vec4(WIDE) & (x.significand.hi == vec4(0u));
    let hi = select(x.significand.hi, x.significand.lo, hi_is_empty);
    let lo = select(x.significand.lo, vec4(0u), hi_is_empty);
    let zeros = countLeadingZeros(hi | vec4(1u));
    let significand = Quad64(lo << zeros, (hi << zeros) | ((lo >> vec4(1u)) >> (31u - zeros)));
    return Unpacked(significand, x.field - vec4<i32>(zeros) - select(vec4(0), vec4(32), hi_is_empty));
}

// The lowest bit is set if any was lost, so that rounding later gives what rounding the whole would.
fn shift_down_sticky(bits: Quad64, places: vec4<i32>) -> Quad64 {
    let kept = op_shift_down(bits, vec4<u32>(places));
    return Quad64(kept.lo | vec4<u32>(!op_equal_64(op_shift_up(kept, vec4<u32>(places)), bits)), kept.hi);
}

// The nearest float to a normalised magnitude, or zero. `top_bits` are added to its top word, such as a sign.
fn pack(x: Unpacked, vanishes: vec4<bool>, top_bits: vec4<u32>) -> Quad {
    let kept = shift_down_sticky(x.significand, select(38, 9, WIDE) + max(1 - x.field, vec4(0)));
    let rounded = op_shift_down(op_add_64(kept, op_widen_u32(1u + ((kept.lo >> vec4(2u)) & vec4(1u)))), vec4(2u));
    let overflows = x.field >= vec4(MAX_FIELD);
    let fraction = op_choose_64(rounded, Quad64(), overflows | vanishes);
    // The leading one, and a carry out of it, add to the field.
    let field = select(select(max(x.field - 1, vec4(0)), vec4(MAX_FIELD), overflows), vec4(0), vanishes);
    let top = (select(fraction.lo, fraction.hi, WIDE) + (vec4<u32>(field) << vec4(FRACTION_BITS))) | top_bits;
    return from_64(Quad64(select(top, fraction.lo, WIDE), top));
}
