// Adds the partial products of each matrix in a fixed order, and gives the total to the sink.
// A partial product's rows are padded to whole quads.

@group(0) @binding(1) var<storage> partials: array<Quad>;

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    let quads = params.rows * params.column_tiles;
    let index = workgroup_index(workgroup) * WG_SIZE + invocation;
    let batch = index / quads;
    let quad = index % quads;
    if batch >= params.parts {
        return;
    }
    var total = Quad();
    var at = batch * params.splits * quads + quad;
    // Four loads in flight: an invocation of this kernel waits for memory and does little else.
    for (var round = 0u; round < params.splits / 4u; round++) {
        total += (partials[at] + partials[at + quads]) + (partials[at + 2u * quads] + partials[at + 3u * quads]);
        at += 4u * quads;
    }
    for (var split = 0u; split < params.splits % 4u; split++) {
        total += partials[at + split * quads];
    }
    emit(batch, quad / params.column_tiles, quad % params.column_tiles * 4u, total);
}
