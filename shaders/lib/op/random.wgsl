// Threefry-2x32 with 20 rounds (Salmon and others, "Parallel random numbers: as easy as 1, 2, 3").
// It only adds, rotates and xors, so it needs no wide product and gives the same bits everywhere.

fn op_mix(x: Quad64, rotation: u32) -> Quad64 {
    let lo = x.lo + x.hi;
    return Quad64(lo, ((x.hi << vec4(rotation)) | (x.hi >> vec4(32u - rotation))) ^ lo);
}

fn op_four_rounds(x: Quad64, rotations: vec4<u32>, key_lo: OpBits, key_hi: OpBits) -> Quad64 {
    let mixed = op_mix(op_mix(op_mix(op_mix(x, rotations.x), rotations.y), rotations.z), rotations.w);
    return Quad64(mixed.lo + key_lo, mixed.hi + key_hi);
}

fn op_scramble(counter: Quad64, key: Quad64) -> Quad64 {
    let odd = vec4(13u, 15u, 26u, 6u);
    let even = vec4(17u, 29u, 16u, 24u);
    let parity = key.lo ^ key.hi ^ vec4(0x1bd11bdau);
    var x = Quad64(counter.lo + key.lo, counter.hi + key.hi);
    x = op_four_rounds(x, odd, key.hi, parity + 1u);
    x = op_four_rounds(x, even, parity, key.lo + 2u);
    x = op_four_rounds(x, odd, key.lo, key.hi + 3u);
    x = op_four_rounds(x, even, key.hi, parity + 4u);
    return op_four_rounds(x, odd, parity, key.lo + 5u);
}
