// The table of a finished pass: two totals, and then each copy of the cells.

@group(0) @binding(2) var<storage> table: array<u32>;

// The values in `len` cells from `first`.
fn count_in(first: u32, len: u32) -> u32 {
    var count = 0u;
    for (var copy = 0u; copy < parameters.copies; copy++) {
        let start = 2u + copy * parameters.cells + first;
        for (var word = start; word < start + len; word++) {
            count += table[word];
        }
    }
    return count;
}
