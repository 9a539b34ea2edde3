// Adds the counters that the pieces of a dispatch have left to the totals of their segments, with a workgroup for each piece.
//
// A segment's totals are laid out as those of a whole source, with one set of extremes. Each of their five numbers has
// `spread` more digits than a piece's, for the pieces count their weights in different units.

struct Params {
    // Where a piece's numbers start, after that of the weight.
    starts: vec4<u32>,
    counters: u32,
    spread: u32,
    least_base: u32,
    first_segment: u32,
    // 0 unless the extremes are wanted.
    pieces: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> totals: array<atomic<u32>>;
@group(0) @binding(2) var<storage> pieces: array<u32>;
// That of walk_runs.wgsl.
@group(0) @binding(3) var<storage> table: array<vec4<u32>>;

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    let piece = table[workgroup.x];
    let counters = params.counters + 5u * params.spread;
    let start = (piece.z - params.first_segment) * (counters + 2u);
    for (var counter = VALID_AT + invocation; counter < params.counters; counter += WG_SIZE) {
        let amount = pieces[workgroup.x * params.counters + counter];
        let shift = lane_sum(vec4<u32>(vec4(counter) >= params.starts)) * params.spread + piece.w - params.least_base;
        let word = 2u * (start + counter + select(0u, shift, counter >= WEIGHT_AT));
        if amount != 0u && atomicAdd(&totals[word], amount) > ~amount {
            atomicAdd(&totals[word + 1u], 1u);
        }
    }
    // There are no 64-bit atomics, so a segment's first piece looks at the extremes of all.
    if invocation < 2u && (workgroup.x == 0u || table[workgroup.x - 1u].z != piece.z) {
        let word = 2u * (start + counters + invocation);
        var best = vec2(atomicLoad(&totals[word]), atomicLoad(&totals[word + 1u]));
        for (var other = workgroup.x; other < params.pieces && table[other].z == piece.z; other++) {
            let at = other * params.counters + 2u * invocation;
            let key = vec2(pieces[at], pieces[at + 1u]);
            best = select(best, key, words_less(best, key));
        }
        atomicStore(&totals[word], best.x);
        atomicStore(&totals[word + 1u], best.y);
    }
}
