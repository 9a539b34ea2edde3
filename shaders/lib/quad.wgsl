// Quads: four elements as bits, one in each lane. Floats stay bits until arithmetic needs them, because a GPU may flush
// subnormals and promises nothing about NaN.

struct Quad64 {
    lo: vec4<u32>,
    hi: vec4<u32>,
}

const LANES = vec4(0u, 1u, 2u, 3u);
const SIGN = 0x80000000u;
const ALL_ONES = 0xffffffffu;

fn lane_sum(v: vec4<u32>) -> u32 {
    return (v.x + v.y) + (v.z + v.w);
}

fn lane_max(v: vec4<u32>) -> u32 {
    return max(max(v.x, v.y), max(v.z, v.w));
}

// All ones where the top bit is set.
fn sign_mask(v: vec4<u32>) -> vec4<u32> {
    return bitcast<vec4<u32>>(bitcast<vec4<i32>>(v) >> vec4(31u));
}

// How many times `extent` goes into a coordinate that is at most 3 past its last.
fn extents_in(coordinate: vec4<u32>, extent: u32) -> vec4<u32> {
    let e = vec4(extent);
    return vec4<u32>(coordinate >= e) + vec4<u32>(coordinate >= 2u * e) + vec4<u32>(coordinate >= 3u * e);
}

fn split_8(word: u32) -> vec4<u32> {
    return (vec4(word) >> (LANES * 8u)) & vec4(0xffu);
}

fn split_16(words: vec2<u32>) -> vec4<u32> {
    return (words.xxyy >> vec4(0u, 16u, 0u, 16u)) & vec4(0xffffu);
}

fn join_64(first: vec4<u32>, second: vec4<u32>) -> Quad64 {
    return Quad64(vec4(first.xz, second.xz), vec4(first.yw, second.yw));
}

// The elements at positions `at`, from the words that hold them.
fn pick_8(words: vec4<u32>, at: vec4<u32>) -> vec4<u32> {
    return (words >> (at % 4u * 8u)) & vec4(0xffu);
}

fn pick_16(words: vec4<u32>, at: vec4<u32>) -> vec4<u32> {
    return (words >> (at % 2u * 16u)) & vec4(0xffffu);
}

fn widen_int8(bits: vec4<u32>) -> vec4<u32> {
    return (bits ^ vec4(0x80u)) - 0x80u;
}

fn widen_int16(bits: vec4<u32>) -> vec4<u32> {
    return (bits ^ vec4(0x8000u)) - 0x8000u;
}

fn widen_bfloat16(bits: vec4<u32>) -> vec4<u32> {
    return bits << vec4(16u);
}

// unpack2x16float may flush subnormals, and is undefined for infinities and NaNs.
fn widen_float16(bits: vec4<u32>) -> vec4<u32> {
    let magnitude = bits & vec4(0x7fffu);
    let rebias = select(vec4(112u << 23u), vec4(224u << 23u), magnitude >= vec4(0x7c00u));
    let subnormal = bitcast<vec4<u32>>(vec4<f32>(magnitude) * 0x1p-24f);
    let widened = select((magnitude << vec4(13u)) + rebias, subnormal, magnitude < vec4(0x400u));
    return widened | ((bits ^ magnitude) << vec4(16u));
}

// Shifts right by 1 to 31 places, rounding to nearest and ties to even.
fn shift_rounding(v: vec4<u32>, places: vec4<u32>) -> vec4<u32> {
    return (v + (vec4(1u) << (places - 1u)) - 1u + ((v >> places) & vec4(1u))) >> places;
}

fn narrow_bfloat16(bits: vec4<u32>) -> vec4<u32> {
    let is_nan = (bits & vec4(~SIGN)) > vec4(0x7f800000u);
    return select(shift_rounding(bits, vec4(16u)), (bits >> vec4(16u)) | vec4(0x40u), is_nan);
}

fn narrow_float16(bits: vec4<u32>) -> vec4<u32> {
    let magnitude = bits & vec4(~SIGN);
    let exponent = magnitude >> vec4(23u);
    let normal = min(shift_rounding(magnitude - (112u << 23u), vec4(13u)), vec4(0x7c00u));
    let significand = (magnitude & vec4(0x7fffffu)) | vec4(0x800000u);
    let subnormal = shift_rounding(significand, clamp(126u - exponent, vec4(14u), vec4(25u)));
    let nan = ((magnitude >> vec4(13u)) & vec4(0x3ffu)) | vec4(0x7e00u);
    let narrowed = select(select(normal, subnormal, exponent < vec4(113u)), nan, magnitude > vec4(0x7f800000u));
    return narrowed | ((bits ^ magnitude) >> vec4(16u));
}
