// A sparse matrix times a vector, for rows of any lengths: a workgroup for each share of the merge path.
//
// Neighbouring invocations load neighbouring entries and store neighbouring rows. In between, a segmented scan in
// workgroup memory adds up the rows. Each invocation scans a stretch of ITEMS terms; ITEMS is odd, so that stretches
// start in different banks.

var<workgroup> sh_terms: array<Real, WG_SIZE * ITEMS>;
// For each stretch, a bit for each term that is the last of its row.
var<workgroup> sh_ends: array<atomic<u32>, WG_SIZE>;
// Two copies of the scan over stretches: a step reads one and writes the other.
var<workgroup> sh_tails: array<Tail, 2u * WG_SIZE>;

// The sum of the terms after the last end of a row, in one stretch or several.
struct Tail {
    sum: Real,
    ends: u32,
}

// `stage_all` calls this for each of an invocation's ITEMS. The share has an entry.
fn stage(at: u32, start: Cut, end: Cut) {
    let entry = start.entry + at;
    sh_terms[at] = select(Real(), term(min(entry, end.entry - 1u), 0u), entry < end.entry);
}

// Where a row's terms lie in the share.
fn run_within(row: u32, start: Cut) -> Run {
    return Run(row, max(row_start(row), start.entry) - start.entry, row_start(row + 1u) - start.entry);
}

// Replaces the last term of each row by the sum of the row's terms in this stretch.
fn scan_stretch(invocation: u32) -> Tail {
    let ends = atomicLoad(&sh_ends[invocation]);
    var sum = Real();
    for (var item = 0u; item < ITEMS; item++) {
        let at = invocation * ITEMS + item;
        sum += sh_terms[at];
        if (ends & (1u << item)) != 0u {
            sh_terms[at] = sum;
            sum = Real();
        }
    }
    return Tail(sum, ends);
}

// Returns the tail of all stretches up to this one, and leaves each in `sh_tails[SCANNED + invocation]`.
const SCANNED = countTrailingZeros(WG_SIZE) % 2u * WG_SIZE;
fn scan_tails(invocation: u32, own: Tail) -> Tail {
    var tail = own;
    var at = invocation;
    sh_tails[at] = tail;
    for (var distance = 1u; distance < WG_SIZE; distance *= 2u) {
        workgroupBarrier();
        if invocation >= distance && tail.ends == 0u {
            let before = sh_tails[at - distance];
            tail = Tail(before.sum + tail.sum, before.ends);
        }
        at ^= WG_SIZE;
        sh_tails[at] = tail;
    }
    workgroupBarrier();
    return tail;
}

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    let start = cuts[workgroup.y];
    let end = cuts[workgroup.y + 1u];
    atomicStore(&sh_ends[invocation], 0u);
    if start.entry < end.entry {
        stage_all(invocation, start, end);
    } else {
        for (var item = 0u; item < ITEMS; item++) {
            sh_terms[invocation * ITEMS + item] = Real();
        }
    }
    workgroupBarrier();

    for (var row = start.row + invocation; row < end.row; row += WG_SIZE) {
        let run = run_within(row, start);
        if run.first < run.end {
            atomicOr(&sh_ends[(run.end - 1u) / ITEMS], 1u << ((run.end - 1u) % ITEMS));
        }
    }
    workgroupBarrier();

    let own = scan_stretch(invocation);
    let tail = scan_tails(invocation, own);
    if own.ends != 0u && invocation > 0u {
        sh_terms[invocation * ITEMS + countTrailingZeros(own.ends)] += sh_tails[SCANNED + invocation - 1u].sum;
    }
    if invocation == WG_SIZE - 1u {
        carry(start, end, 0u, tail.sum);
    }
    workgroupBarrier();

    for (var row = start.row + invocation; row < end.row; row += WG_SIZE) {
        let run = run_within(row, start);
        store(row, 0u, select(Real(), sh_terms[max(run.end, 1u) - 1u], run.first < run.end));
    }
}
