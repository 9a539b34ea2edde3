// Ranks: keys in which the wanted extreme, the least or the greatest, is the greatest, and a NaN beats everything.
// The highest rank and the lowest both belong to NaNs.

fn rank_of(value: Quad, least: bool) -> Quad {
    return choose(directed(key(value), least), invert(Quad()), is_nan(value));
}

fn value_of(rank: Quad, least: bool) -> Quad {
    // For integers `key` undoes itself. For floats it does so between two inversions.
    let keys = directed(rank, least);
    return choose(key(keys), invert(key(invert(keys))), vec4(FLOAT));
}

fn directed(keys: Quad, least: bool) -> Quad {
    return choose(keys, invert(keys), vec4(least));
}
