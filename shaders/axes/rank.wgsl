// Ranks: keys in which the wanted extreme, the LEAST or the greatest, is the greatest, and a NaN beats everything.
// The highest rank and the lowest both belong to NaNs.

fn rank_of(value: Quad) -> Quad {
    return choose(directed(key(value)), invert(Quad()), is_nan(value));
}

fn directed(keys: Quad) -> Quad {
    return choose(keys, invert(keys), vec4(LEAST));
}
