// The slot of a key is its leading digit within one of many ranges. `bounds` holds their first keys, then their last.

fn slots_of(keys: Quad64) -> vec4<u32> {
    let range = search(keys);
    let first = bounds_at(range);
    let slots = range * parameters.slots_per_range + digits_from(first, keys);
    return select(vec4(ALL_ONES), slots, within(keys, first, bounds_at(range + parameters.searched)));
}
