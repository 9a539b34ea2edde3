// Reads one factor. The text is included twice, with the factor's name in place of the dollar sign.
// `outer` is a multiple of 4. Rows or columns past the last hold any values: they reach only sums that are dropped.

// The depths are four consecutive ones from a multiple of 4, except that those past the end repeat the last.
fn $_block(start: u32, outer: u32, depths: vec4<u32>) -> Block {
    let across = min(outer + LANES, vec4($_extent() - 1u));
    if $_packed_by_depth {
        let lines = start + across * params.$.outer_stride;
        return transposed(Block(
            $_quad(lines.x + depths),
            $_quad(lines.y + depths),
            $_quad(lines.z + depths),
            $_quad(lines.w + depths),
        ));
    }
    let first = start + across * select(params.$.outer_stride, 1u, $_packed_across);
    let lines = depths * params.$.depth_stride;
    return Block($_quad(first + lines.x), $_quad(first + lines.y), $_quad(first + lines.z), $_quad(first + lines.w));
}

// One line of a block, at any depth.
fn $_line(start: u32, outer: u32, depth: u32) -> Quad {
    let across = min(outer + LANES, vec4($_extent() - 1u));
    let at = start + across * params.$.outer_stride + depth * params.$.depth_stride;
    if $_packed_by_depth {
        let lane = depth % 4u;
        return Quad($_quad(at.xxxx)[lane], $_quad(at.yyyy)[lane], $_quad(at.zzzz)[lane], $_quad(at.wwww)[lane]);
    }
    return $_quad(at);
}
