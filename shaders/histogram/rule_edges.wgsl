// The cell of a key among any edges. `bounds` holds the first key of each cell.

fn cells_of(keys: Quad64) -> vec4<u32> {
    return search(keys);
}
