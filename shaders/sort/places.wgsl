// Where a radix pass moves elements to.

// How many with each digit the earlier blocks of the line have, and how many of the line have a lesser digit.
@group(0) @binding(5) var<storage> table: array<u32>;
@group(0) @binding(6) var<storage> bases: array<u32>;

fn first_place(unit: u32, block: Block, digit: u32) -> u32 {
    return block.line * params.len + bases[params.bases_start + block.line * DIGITS + digit] + table[cell(unit, digit)];
}
