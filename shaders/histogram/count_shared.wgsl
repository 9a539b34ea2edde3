// Counts in workgroup memory, for a table that fits there. Spare room holds copies of each counter, side by side, so
// that neighbouring invocations meet in neither a counter nor a bank.

var<workgroup> sh_counts: array<atomic<u32>, WORDS>;

fn begin() {
    for (var word = invocation; word < parameters.cells * parameters.copies; word += WG_SIZE) {
        atomicStore(&sh_counts[word], 0u);
    }
}

fn add(cell: u32, count: u32) {
    atomicAdd(&sh_counts[cell * parameters.copies + (invocation & (parameters.copies - 1u))], count);
}

fn end() {
    for (var cell = invocation; cell < parameters.cells; cell += WG_SIZE) {
        var count = 0u;
        for (var copy = 0u; copy < parameters.copies; copy++) {
            count += atomicLoad(&sh_counts[cell * parameters.copies + ((copy + invocation) & (parameters.copies - 1u))]);
        }
        if count > 0u {
            atomicAdd(&table.cells[cell], count);
        }
    }
}
