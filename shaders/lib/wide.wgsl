// Integers of 64 and 128 bits, as 32-bit words with the least significant first.

fn carries(sum: vec4<u32>, addend: vec4<u32>) -> vec4<u32> {
    return select(vec4(0u), vec4(1u), sum < addend);
}

fn add_64(a: Quad64, b: Quad64) -> Quad64 {
    let lo = a.lo + b.lo;
    return Quad64(lo, a.hi + b.hi + carries(lo, a.lo));
}

// The full products of 32-bit lanes.
fn mul_wide(a: vec4<u32>, b: vec4<u32>) -> Quad64 {
    let half = vec4(16u);
    let low = vec4(0xffffu);
    let first = (a >> half) * (b & low) + (((a & low) * (b & low)) >> half);
    let second = (a & low) * (b >> half) + (first & low);
    return Quad64(a * b, (a >> half) * (b >> half) + (first >> half) + (second >> half));
}

fn add_128(a: vec4<u32>, b: vec4<u32>) -> vec4<u32> {
    let x = a.x + b.x;
    let y = a.y + b.y + u32(x < a.x);
    let y_carry = y < a.y || (y == a.y && x < a.x);
    let z = a.z + b.z + u32(y_carry);
    return vec4(x, y, z, a.w + b.w + u32(z < a.z || (z == a.z && y_carry)));
}

// A running sum needs no carries if it is kept twice: `wrapped` sums the terms modulo 2^32, and `coarse` sums them
// shifted right by 16 places. For fewer than 2^15 terms the two give the 64-bit sum.
fn recover_sum(wrapped: u32, coarse: i32) -> vec2<u32> {
    let shifted = bitcast<u32>(coarse) << 16u;
    return vec2(wrapped, bitcast<u32>(coarse >> 16u) + u32(wrapped < shifted));
}
