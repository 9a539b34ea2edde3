// Counts the elements of a source into the cells of a table: the pass behind histograms, quantiles and the mode.
//
// A rule gives `cells_of`, which maps keys to cells, and `load_rule`, which reads what an earlier dispatch has decided.
// A counter gives `begin`, `count_quad`, `end_run` and `end`, which get the counts into the table.

struct Table {
    values: atomic<u32>,
    nans: atomic<u32>,
    cells: array<atomic<u32>>,
}

@group(0) @binding(2) var<storage, read_write> table: Table;

var<workgroup> sh_values: atomic<u32>;
var<workgroup> sh_nans: atomic<u32>;
var<private> workgroup_index: u32;
var<private> invocation: u32;
var<private> values: vec4<u32>;
var<private> nans: vec4<u32>;

fn visit(at: u32, live: vec4<bool>, elements: Quad) {
    let keys = as_64(key(elements));
    let nan = live & is_nan(elements);
    let counts = live & !nan & !within(keys, spread(parameters.nodata.xy), spread(parameters.nodata.zw));
    values += vec4<u32>(counts);
    nans += vec4<u32>(nan);
    // Every cell that this dispatch does not count becomes `parameters.cells`.
    let cells = select(vec4(ALL_ONES), cells_of(keys) - parameters.first_cell, counts);
    count_quad(min(cells, vec4(parameters.cells)), keys);
}

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) local_index: u32) {
    parameters = uniforms;
    load_rule();
    workgroup_index = workgroup.x;
    invocation = local_index;
    if local_index == 0u {
        atomicStore(&sh_values, 0u);
        atomicStore(&sh_nans, 0u);
    }
    begin();
    workgroupBarrier();

    sweep(workgroup_index, invocation, parameters.steps);
    end_run();
    atomicAdd(&sh_values, lane_sum(values));
    if lane_sum(nans) > 0u {
        atomicAdd(&sh_nans, lane_sum(nans));
    }
    workgroupBarrier();

    end();
    if local_index == 0u {
        atomicAdd(&table.values, atomicLoad(&sh_values));
        atomicAdd(&table.nans, atomicLoad(&sh_nans));
    }
}
