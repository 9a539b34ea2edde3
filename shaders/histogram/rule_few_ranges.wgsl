// The cell of a key is its leading digit within one of RANGES ranges, which is 1 or 4. Unused ones are empty.

fn try_range(index: u32, keys: Quad64, otherwise: vec4<u32>) -> vec4<u32> {
    let first = spread(parameters.ranges[index].xy);
    let cells = index * parameters.cells_per_range + digits_from(first, keys);
    return select(otherwise, cells, within(keys, first, spread(parameters.ranges[index].zw)));
}

fn cells_of(keys: Quad64) -> vec4<u32> {
    let cells = try_range(0u, keys, vec4(ALL_ONES));
    if RANGES == 1u {
        return cells;
    }
    return try_range(3u, keys, try_range(2u, keys, try_range(1u, keys, cells)));
}
