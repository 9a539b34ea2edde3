// The blocks and digits of a radix pass. Its `table` has a row for each block, and a column for each digit.

const DIGITS = 256u;

struct Block {
    line: u32,
    // Of its first element: in the piece, and in its line.
    start: u32,
    in_line: u32,
    len: u32,
}

// One that is past the last is empty.
fn block_of(unit: u32) -> Block {
    let last = min(unit, params.units - 1u);
    let line = last / params.blocks;
    let offset = (last - line * params.blocks) * params.block_len;
    let len = select(0u, min(params.block_len, params.piece_len - offset), unit == last);
    return Block(line, line * params.len + offset, params.piece_start + offset, len);
}

// Offsets past the end of a block stand for its last element.
fn in_piece(block: Block, offset: vec4<u32>) -> vec4<u32> {
    return block.start + min(offset, vec4(block.len - 1u));
}

fn digits_of(element: Quad) -> vec4<u32> {
    let words = as_64(sort_key(element));
    return (select(words.lo, words.hi, WIDE && params.shift >= 32u) >> vec4(params.shift % 32u)) % DIGITS;
}

fn cell(unit: u32, digit: u32) -> u32 {
    return params.table_start + unit * DIGITS + digit;
}
