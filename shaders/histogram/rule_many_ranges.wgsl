// The cell of a key is its leading digit within one of many ranges. `bounds` holds their first keys, then their last.

fn cells_of(keys: Quad64) -> vec4<u32> {
    let range = search(keys);
    let first = bounds_at(range);
    let cells = range * parameters.cells_per_range + digits_from(first, keys);
    return select(vec4(ALL_ONES), cells, within(keys, first, bounds_at(range + parameters.searched)));
}
