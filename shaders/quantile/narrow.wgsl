// The second stage after each pass: a workgroup replaces a bucket by the cell of it that holds its rank.
// A bucket whose values the pass did not find again is empty from then on.

@group(0) @binding(3) var<storage> sums: array<u32>;

fn run(workgroup: u32, invocation: u32) {
    let bucket = min(workgroup, bucket_count() - 1u);
    let len = min(parameters.cells_per_range, BLOCK_CELLS);
    let blocks = parameters.cells_per_range / len;
    let first_block = counted_as(bucket) * blocks;
    for (var index = invocation; index < blocks; index += WG_SIZE) {
        atomicStore(&sh_counts[index], sums[first_block + index]);
    }
    let block = locate(bounds[word_of(RANK, bucket)], blocks, invocation);
    for (var index = invocation; index < len; index += WG_SIZE) {
        atomicStore(&sh_counts[index], count_in((first_block + block.index) * len + index, 1u));
    }
    let cell = locate(block.rank, len, invocation);
    if invocation > 0u || workgroup > bucket {
        return;
    }

    let first = first_key(bucket) + shifted_left(vec2(block.index * len + cell.index, 0u), parameters.shift);
    leave_bucket(bucket, first, cell.rank, select(0u, cell.size, block.total == bounds[word_of(SIZE, bucket)]));
}
