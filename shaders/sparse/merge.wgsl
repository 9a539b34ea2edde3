// A sparse product for rows of any lengths: a team of invocations walks each share of the merge path, with one lane for
// each of COLUMN_LANES neighbouring columns of B.

const TEAMS = WG_SIZE / COLUMN_LANES;

// Where the entries of a row end within a share.
fn row_end(row: u32, end: Cut) -> u32 {
    return select(end.entry, row_start(min(row + 1u, end.row)), row < end.row);
}

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    let share = workgroup.y * TEAMS + select(0u, invocation / COLUMN_LANES, TEAMS > 1u);
    let column = workgroup.x * COLUMN_LANES + invocation % COLUMN_LANES;
    if share >= product.count {
        return;
    }
    let valid_column = min(column, product.width - 1u);
    let start = cuts[share];
    let end = cuts[share + 1u];

    // One flat loop: in a loop over rows, teams that run in lockstep would all wait for the longest row of each turn.
    var row = start.row;
    var entry = start.entry;
    var last = row_end(row, end);
    var sum = Vector();
    while row < end.row || entry < last {
        if entry < last {
            sum += four_terms(entry, last, 1u, valid_column);
            entry = min(entry + 4u, last);
        }
        if entry == last && row < end.row {
            if column == valid_column {
                store(row, column, sum);
            }
            sum = Vector();
            row += 1u;
            last = row_end(row, end);
        }
    }
    if column == valid_column {
        carry(start, end, column, sum);
    }
}
