// The first stage after each pass: the values in each block of cells, so that a rank is found in two short scans.

@group(0) @binding(3) var<storage, read_write> sums: array<u32>;

fn run(workgroup: u32, invocation: u32) {
    let block = workgroup * WG_SIZE + invocation;
    let len = min(parameters.cells_per_range, BLOCK_CELLS);
    if block < parameters.cells / len {
        let bucket = block * len / parameters.cells_per_range;
        if counted_as(bucket) == bucket {
            sums[block] = count_in(block * len, len);
        }
    }
}
