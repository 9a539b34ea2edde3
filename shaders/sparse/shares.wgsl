// The shares of a merge path. Each lies between two neighbouring cuts, and stores the rows that end in it.

struct Cut {
    row: u32,
    entry: u32,
    // The carries of the shares before it.
    carried: u32,
}

@group(0) @binding(6) var<storage> cuts: array<Cut>;
@group(0) @binding(7) var<storage, read_write> carries: array<Vector>;

// Keeps the sum of the entries after a share's last whole row, if it has any.
fn carry(start: Cut, end: Cut, column: u32, sum: Vector) {
    if start.carried < end.carried {
        carries[start.carried * product.width + column] = sum;
    }
}
