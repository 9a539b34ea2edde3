// `tally` for counters that `add` with atomics. Quads of one slot join a run in registers, so constant data, which
// would make every invocation queue for one counter, needs next to no atomics.

var<private> run_slot: u32;
var<private> run_length: u32;

fn end_run() {
    if run_length > 0u {
        add(run_slot, run_length);
    }
    run_length = 0u;
}

fn add_one(slot: u32) {
    if slot < parameters.slots {
        add(slot, 1u);
    }
}

fn tally(slots: vec4<u32>, keys: Quad64) {
    if any(slots != slots.xxxx) {
        add_one(slots.x);
        add_one(slots.y);
        add_one(slots.z);
        add_one(slots.w);
    } else if slots.x < parameters.slots {
        if slots.x != run_slot {
            end_run();
            run_slot = slots.x;
        }
        run_length += 4u;
    }
}
