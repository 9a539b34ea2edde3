// The terms that finish a merge-path product: the input holds the shares' carries, and a split row has a run of them.

@group(0) @binding(3) var<storage> runs: array<Run>;

fn run_at(index: u32) -> Run {
    return runs[product.first_row + index];
}

fn term(carry: u32, column: u32) -> Vector {
    return input[carry * product.width + column];
}
