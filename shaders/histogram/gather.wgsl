// Writes the counts of `parameters.searched` bins, whose cells are from `first_cell`. No key reaches those beyond the table.

@group(0) @binding(3) var<storage, read_write> output: array<u32>;

fn run(workgroup: u32, invocation: u32) {
    let bin = workgroup * WG_SIZE + invocation;
    if bin < parameters.searched {
        let cell = parameters.first_cell + bin;
        output[bin] = count_in(cell, u32(cell < parameters.cells));
    }
}
