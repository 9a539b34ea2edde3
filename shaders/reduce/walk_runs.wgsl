// The walk over segments. A workgroup takes one piece of a segment, and an invocation one short run at a time.
// The skeleton's `settle` is called when no more elements of the present weight follow.

const WEIGHTED = true;

// For each piece the range of its runs in this table, its segment and the base of its weights; and then the runs.
@group(0) @binding(2) var<storage> table: array<vec4<u32>>;

// Its first element, its length | its weight's shift << 16, and the two words of its weight's significand.
var<private> run: vec4<u32>;

fn is_walked(at: u32) -> vec4<bool> {
    return at + LANES - run.x < vec4(run.y & 0xffffu);
}

fn walk(workgroup: u32, invocation: u32, steps: u32) {
    let piece = table[workgroup];
    for (var index = piece.x + invocation; index < piece.y; index += WG_SIZE) {
        run = table[index];
        var group = run.x / GROUP;
        loop {
            visit_group(group, false);
            group++;
            continuing { break if group * GROUP >= run.x + (run.y & 0xffffu); }
        }
        let next = table[min(index + WG_SIZE, piece.y - 1u)];
        if index + WG_SIZE >= piece.y || (next.y >> 16u) != (run.y >> 16u) || any(next.zw != run.zw) {
            settle();
        }
    }
}
