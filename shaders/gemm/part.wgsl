// The part that an invocation multiplies: one split of the depth, for one matrix of the batch.

// Its range of depths, which is empty for the parts that only fill the grid.
struct Part {
    begin: u32,
    end: u32,
}

// From here on the factors' loads read its matrices.
fn enter_part(index: u32) -> Part {
    a_seek(index / params.splits);
    b_seek(index / params.splits);
    let begin = index % params.splits * params.split_depth;
    return Part(begin, select(begin, min(begin + params.split_depth, params.depth), index < params.parts));
}
