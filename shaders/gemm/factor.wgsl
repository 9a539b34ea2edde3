// Reads one factor's matrix of the present part. It is included twice, with the factor's name for the dollar sign.
// `outer` is a multiple of 4. Rows or columns past the last hold any values: they reach only sums that are dropped.

// The depths are four consecutive ones from a multiple of 4, except that those past the end repeat the last.
fn $_block(outer: u32, depths: vec4<u32>) -> Block {
    let across = min(outer + LANES, vec4($_extent() - 1u));
    if $_packed_by_depth {
        return transposed(Block(
            $_quad(vec2(across.x, depths.x), depths),
            $_quad(vec2(across.y, depths.x), depths),
            $_quad(vec2(across.z, depths.x), depths),
            $_quad(vec2(across.w, depths.x), depths),
        ));
    }
    return Block(
        $_quad(vec2(across.x, depths.x), across),
        $_quad(vec2(across.x, depths.y), across),
        $_quad(vec2(across.x, depths.z), across),
        $_quad(vec2(across.x, depths.w), across),
    );
}

// One line of a block, at any depth.
fn $_line(outer: u32, depth: u32) -> Quad {
    let across = min(outer + LANES, vec4($_extent() - 1u));
    if $_packed_by_depth {
        let lane = depth % 4u;
        return Quad(
            $_quad(vec2(across.x, depth), vec4(depth))[lane],
            $_quad(vec2(across.y, depth), vec4(depth))[lane],
            $_quad(vec2(across.z, depth), vec4(depth))[lane],
            $_quad(vec2(across.w, depth), vec4(depth))[lane],
        );
    }
    return $_quad(vec2(across.x, depth), across);
}
