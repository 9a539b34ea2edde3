// Each lane of each invocation is a slot that goes through a chunk by itself. Neighbours have neighbouring columns.

// If ALIGNED, an invocation's slots are in one row, which spares three divisions in four.
fn quotients(dividends: vec4<u32>, divisor: u32) -> vec4<u32> {
    return select(dividends / divisor, vec4(dividends.x / divisor), ALIGNED);
}

// `band` counts the chunks of one column, through all slabs.
fn column_path(band: vec4<u32>, column: vec4<u32>, live: vec4<bool>) -> Path {
    let slab = quotients(band, grid.chunks);
    let row = (band - slab * grid.chunks) * grid.span;
    let at = (slab * grid.reduced + row) * grid.inner + column;
    let output = grid.output_start + slab * grid.slab_stride + row * grid.row_stride + column;
    let left = select(vec4(0u), min(vec4(grid.span), grid.reduced - row), live);
    return Path(at, output, row, vec4<i32>(left), grid.reduced, grid.inner, grid.row_stride);
}

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    let slot = 4u * ((workgroup.y * grid.width + workgroup.x) * WG_SIZE + invocation) + LANES;
    let band = select(quotients(slot, grid.inner), slot, FLAT);
    let column = select(slot - band * grid.inner, vec4(0u), FLAT);
    let chunks = Chunks(slot, grid.carry_start + band * grid.carry_stride + column, slot < vec4(grid.all_chunks));
    if !chunks.live.x {
        return;
    }
    var path = flat_path(slot, vec4(0u));
    if !FLAT {
        path = column_path(band, column, chunks.live);
    }
    let carry = carries_of(chunks);
    // Kept apart from the carry, at whose size each small term would be rounded.
    var running = nothing();
    loop {
        let four = read_four(path);
        let sums = accumulated(four);
        write_prefixes(path, joined(carry, running), four, sums);
        running = joined(running, sums.d);
        path = next(next(next(next(path))));
        continuing { break if !any(is_live(path)); }
    }
    leave(chunks, carry, running);
}
