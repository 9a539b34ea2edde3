// A sparse product for rows of similar length: a team of invocations for each row. Its COLUMN_LANES take neighbouring
// columns of B, and its ENTRY_LANES neighbouring entries. With the carries as its terms, it finishes a merge path.

const TEAM = ENTRY_LANES * COLUMN_LANES;
const TEAMS = WG_SIZE / TEAM;

var<workgroup> sh_sums: array<Vector, select(1u, WG_SIZE, ENTRY_LANES > 1u)>;

// Entry lane 0 gets the total.
fn combine_lanes(invocation: u32, lane: u32, own: Vector) -> Vector {
    var sum = own;
    sh_sums[invocation] = sum;
    for (var half = ENTRY_LANES / 2u; half > 0u; half /= 2u) {
        workgroupBarrier();
        if lane < half {
            sum += sh_sums[invocation + half * COLUMN_LANES];
            sh_sums[invocation] = sum;
        }
    }
    return sum;
}

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    // Constants where they can be, so that a compiler sees which loads are the same for a whole workgroup.
    let team = select(0u, invocation / TEAM, TEAMS > 1u);
    let lane = select(0u, invocation / COLUMN_LANES % ENTRY_LANES, ENTRY_LANES > 1u);
    let column = workgroup.x * COLUMN_LANES + invocation % COLUMN_LANES;
    let valid_column = min(column, product.width - 1u);

    let first = workgroup.y * ROWS_PER_TEAM * TEAMS;
    let end = min(first + ROWS_PER_TEAM * TEAMS, product.count);
    for (var start = first; start < end; start += TEAMS) {
        let index = start + team;
        let run = run_at(min(index, end - 1u));
        var sum = Vector();
        for (var at = run.first + lane; at < run.end; at += 4u * ENTRY_LANES) {
            sum += four_terms(at, run.end, ENTRY_LANES, valid_column);
        }
        if ENTRY_LANES > 1u {
            sum = combine_lanes(invocation, lane, sum);
        }
        if lane == 0u && index < end && column == valid_column {
            store(run.row, column, sum);
        }
        if ENTRY_LANES > 1u && ROWS_PER_TEAM > 1u {
            workgroupBarrier();
        }
    }
}
