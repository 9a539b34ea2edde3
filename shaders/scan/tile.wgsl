// A workgroup scans a chunk of a FLAT box, with one quad in each slot.
//
// The chunk is four stripes, one for each lane, and in a stripe neighbouring invocations have neighbouring quads. The
// totals of the quads meet in workgroup memory: RUN invocations each scan a run of RUN, and one scans the runs' totals.
// That takes no subgroups, so the order of the merges is the same on every GPU.

const WG_SIZE = RUN * RUN;
// The total of a run follows its items, which also puts neighbouring runs in different banks.
const STRIPE = RUN * (RUN + 1u);
// Where one more item for each stripe is.
const STRIPE_ITEMS = 4u * STRIPE;

var<workgroup> sh_restarts: array<u32, select(1u, STRIPE_ITEMS + 4u, RESTARTS)>;

fn read_item(at: vec4<u32>) -> Item {
    var item = Item(read_shared(at), vec4(false));
    if RESTARTS {
        item.restarts = vec4(sh_restarts[at.x], sh_restarts[at.y], sh_restarts[at.z], sh_restarts[at.w]) != vec4(0u);
    }
    return item;
}

fn write_item(at: vec4<u32>, item: Item) {
    write_shared(at, vec4(true), item.state);
    if RESTARTS {
        sh_restarts[at.x] = u32(item.restarts.x);
        sh_restarts[at.y] = u32(item.restarts.y);
        sh_restarts[at.z] = u32(item.restarts.z);
        sh_restarts[at.w] = u32(item.restarts.w);
    }
}

// Gives the total of RUN items, and replaces each with the total of those before it.
fn rake(first: vec4<u32>, pitch: u32) -> Item {
    var total = nothing();
    var step = 0u;
    loop {
        let at = first + step * pitch;
        let item = read_item(at);
        if WRITES_PREFIXES {
            write_item(at, total);
        }
        total = joined(total, item);
        step++;
        continuing { break if step == RUN; }
    }
    return total;
}

// Takes the totals of the stripes, and leaves in their place all that comes before each.
fn join_stripes(chunks: Chunks, carry: Item, totals: Item) {
    write_item(STRIPE_ITEMS + LANES, totals);
    var earlier = nothing();
    var total = nothing();
    var stripe = 0u;
    loop {
        let is_own = LANES == vec4(stripe);
        earlier = Item(choose_state(earlier.state, total.state, is_own), select(earlier.restarts, total.restarts, is_own));
        total = joined(total, read_item(vec4(STRIPE_ITEMS + stripe)));
        stripe++;
        continuing { break if stripe == 4u; }
    }
    write_item(STRIPE_ITEMS + LANES, joined(carry, earlier));
    leave(Chunks(chunks.index, chunks.carry, LANES == vec4(0u)), carry, total);
}

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    let turn = workgroup.y * grid.width + workgroup.x;
    if turn >= grid.all_chunks {
        return;
    }
    // The totals go backwards, so that the pass after them starts with what is still in the cache.
    let chunk = select(grid.all_chunks - 1u - turn, turn, WRITES_PREFIXES);
    let chunks = Chunks(vec4(chunk), vec4(grid.carry_start + chunk), vec4(invocation == 0u));
    let path = flat_path(chunks.index, 4u * (LANES * WG_SIZE + invocation));
    let carry = carries_of(chunks);
    let four = read_four(path);
    let sums = accumulated(four);

    let stripe = LANES * STRIPE;
    let run = stripe + invocation / RUN * (RUN + 1u);
    write_item(run + invocation % RUN, sums.d);
    workgroupBarrier();
    if invocation < RUN {
        let first = stripe + invocation * (RUN + 1u);
        write_item(first + RUN, rake(first, 1u));
    }
    workgroupBarrier();
    if invocation == 0u {
        join_stripes(chunks, carry, rake(stripe + RUN, RUN + 1u));
    }
    if WRITES_PREFIXES {
        workgroupBarrier();
        let in_stripe = joined(read_item(run + RUN), read_item(run + invocation % RUN));
        write_prefixes(path, joined(read_item(STRIPE_ITEMS + LANES), in_stripe), four, sums);
    }
}
