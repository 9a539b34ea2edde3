// The slot of a key among any edges. `bounds` holds the first key of each slot.

fn slots_of(keys: Quad64) -> vec4<u32> {
    return search(keys);
}
