// How the keys of each window lie around a pivot.

struct Around {
    pivot: Quad,
    // The greatest key up to the pivot, and the least beyond it.
    below: Quad,
    above: Quad,
    up_to_pivot: vec4<u32>,
    count: vec4<u32>,
}

var<private> around: Around;

fn visit(value: Quad, live: vec4<bool>, tap: u32) {
    let keys = key(value);
    let is_above = key_less(around.pivot, keys);
    around.below = choose(around.below, key_max(around.below, keys), live & !is_above);
    around.above = choose(around.above, keys, live & is_above & key_less(keys, around.above));
    around.up_to_pivot += vec4<u32>(live & !is_above);
    around.count += vec4<u32>(live);
}

fn scan_windows(cell: u32, pivot: Quad) {
    around = Around(pivot, Quad(), invert(Quad()), vec4(0u), vec4(0u));
    visit_windows(cell);
}

// Of a window without values, it gives a NaN, or the integer 0.
fn element_of(keys: Quad) -> Quad {
    return choose(value_of(keys, false), Quad(), vec4(!FLOAT) & (around.count == vec4(0u)));
}
