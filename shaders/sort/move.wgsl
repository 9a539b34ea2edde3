// The stores of a pass.

@group(0) @binding(2) var<storage> positions: array<u32>;
@group(0) @binding(3) var<storage, read_write> moved_elements: array<u32>;
@group(0) @binding(4) var<storage, read_write> moved_positions: array<u32>;

// `at` counts from the start of the piece, and `in_line` from that of the line.
fn positions_at(at: vec4<u32>, in_line: vec4<u32>) -> vec4<u32> {
    if !PAIRS {
        return vec4(0u);
    }
    let p = params.positions_start + at;
    return select(vec4(positions[p.x], positions[p.y], positions[p.z], positions[p.w]), in_line, params.is_first == 1u);
}

fn move_one(at: u32, lo: u32, hi: u32, position: u32) {
    moved_elements[(params.moved_elements_start + at) * KEY_WORDS] = lo;
    if WIDE {
        moved_elements[(params.moved_elements_start + at) * KEY_WORDS + 1u] = hi;
    }
    if PAIRS {
        moved_positions[params.moved_positions_start + at] = position;
    }
}

fn move_to(place: vec4<u32>, live: vec4<bool>, words: Quad64, position: vec4<u32>) {
    let at = place - params.window_start;
    let is_bound = live & (at < vec4(params.window_len));
    if is_bound.x { move_one(at.x, words.lo.x, words.hi.x, position.x); }
    if is_bound.y { move_one(at.y, words.lo.y, words.hi.y, position.y); }
    if is_bound.z { move_one(at.z, words.lo.z, words.hi.z, position.z); }
    if is_bound.w { move_one(at.w, words.lo.w, words.hi.w, position.w); }
}
