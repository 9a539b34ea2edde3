// The terms of a sparse product: an entry of A times a Vector from the row of B that it names.

@group(0) @binding(3) var<storage> offsets: array<u32>;
@group(0) @binding(4) var<storage> columns: array<u32>;
@group(0) @binding(5) var<storage> values: array<Values>;

fn row_start(row: u32) -> u32 {
    return offsets[row - product.offsets_start];
}

fn run_at(index: u32) -> Run {
    let row = product.first_row + index;
    return Run(row, row_start(row), row_start(row + 1u));
}

fn term(entry: u32, column: u32) -> Vector {
    let at = entry - product.entries_start;
    let row = columns[at];
    // Where B takes several panels, each dispatch adds the entries of its own.
    if PANELS && row - product.panel_first >= product.panel_rows {
        return Vector();
    }
    return load_values(at) * load_input(product.input_start + row * product.input_stride + column);
}
