// Merges the states that the pieces of a dispatch have left into those of their segments, as a tree of up to two levels.
// Each invocation has a piece. One that is the first of its segment in a span merges the rest of both into its own.

struct Params {
    // For the operator.
    parameter: u32,
    // Of the pieces; or of the segments, which a span of 0 sets to the identity.
    count: u32,
    first_segment: u32,
    // The pieces that an earlier level has made one, and those that this one does. The last level's span holds all.
    step: u32,
    span: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
// That of walk_runs.wgsl.
@group(0) @binding(3) var<storage> table: array<vec4<u32>>;

fn parameter() -> u32 {
    return params.parameter;
}

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let piece = id.x;
    let live = LANES == vec4(0u);
    if piece >= params.count {
        return;
    }
    if params.span == 0u {
        write_segments(vec4(piece), live, identity());
        return;
    }
    let segment = table[piece].z;
    if piece % params.span != 0u && table[piece - 1u].z == segment {
        return;
    }
    let end = min(params.count, (piece / params.span + 1u) * params.span);
    var state = read_pieces(vec4(piece));
    for (var next = (piece / params.step + 1u) * params.step; next < end && table[next].z == segment; next += params.step) {
        state = merge(state, read_pieces(vec4(next)));
    }
    if params.span < params.count {
        write_pieces(vec4(piece), live, state);
        return;
    }
    let at = vec4(segment - params.first_segment);
    write_segments(at, live, merge(read_segments(at), state));
}
