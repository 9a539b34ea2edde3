// `count_quad` for counters that `add` with atomics. Quads of one cell join a run in registers, so constant data, which
// would make every invocation queue for one counter, needs next to no atomics.

var<private> run_cell: u32;
var<private> run_length: u32;

fn end_run() {
    if run_length > 0u {
        add(run_cell, run_length);
    }
    run_length = 0u;
}

fn add_one(cell: u32) {
    if cell < parameters.cells {
        add(cell, 1u);
    }
}

// Mesa pays for an atomic even where no lane reaches it, so where few keys count, one in a loop is cheaper than four.
fn add_each(cells: vec4<u32>) {
    var left = cells;
    var cell = ~lane_max(~left);
    loop {
        if cell < parameters.cells {
            add(cell, lane_sum(vec4<u32>(left == vec4(cell))));
        }
        left = select(left, vec4(ALL_ONES), left == vec4(cell));
        cell = ~lane_max(~left);
        continuing {
            break if cell >= parameters.cells;
        }
    }
}

fn count_quad(cells: vec4<u32>, keys: Quad64) {
    if any(cells != cells.xxxx) {
        if FEW_COUNT {
            add_each(cells);
            return;
        }
        add_one(cells.x);
        add_one(cells.y);
        add_one(cells.z);
        add_one(cells.w);
    } else if cells.x < parameters.cells {
        if cells.x != run_cell {
            end_run();
            run_cell = cells.x;
        }
        run_length += 4u;
    }
}
