// Counts, extremes, and the exact sums of the elements and of their squares, in one pass.
// Dispatches add to what is in `totals`, so a whole stream needs one read-back.

struct Params {
    // The keys of nodata, inclusive. With first above last there is none.
    nodata_first: vec2<u32>,
    nodata_last: vec2<u32>,
    steps: u32,
    slots: u32,
}

@group(0) @binding(0) var<uniform> params: Params;

var<private> valid_count: u32;
var<private> nan_count: u32;
// Inverted, so that for both extremes the greater key wins and zero stands for none.
var<private> least: Quad;
var<private> greatest: Quad;

// The words of the two keys: least lo, least hi, greatest lo, greatest hi.
var<workgroup> sh_extremes: array<atomic<u32>, 4>;

// Narrow keys meet in one lane, which spares registers. For wide ones that would take longer than it saves.
fn narrowed(keys: Quad) -> Quad {
    return choose(choose(Quad(), splat(greatest_key(keys)), LANES == vec4(0u)), keys, vec4(WIDE));
}

fn visit(at: u32, live: vec4<bool>, q: Quad) {
    let k = key(q);
    let is_data = key_less(k, splat(params.nodata_first)) | key_less(splat(params.nodata_last), k);
    let valid = live & is_data & !is_nan(q);
    valid_count += lane_sum(vec4<u32>(valid));
    nan_count += lane_sum(vec4<u32>(live & is_nan(q)));
    least = key_max(least, narrowed(choose(Quad(), invert(k), valid)));
    greatest = key_max(greatest, narrowed(choose(Quad(), k, valid)));
    let a = parts(q, valid);
    accumulate(a, a);
}

// There are no 64-bit atomics, so each workgroup index has four words of its own after the counters.
fn publish_extreme(workgroup: u32, word: u32) {
    let at = 2u * SLOTS + 4u * workgroup + word;
    let lo = atomicLoad(&sh_extremes[word]);
    let hi = atomicLoad(&sh_extremes[word + 1u]);
    let hi_before = atomicLoad(&totals[at + 1u]);
    if hi > hi_before || (hi == hi_before && lo > atomicLoad(&totals[at])) {
        atomicStore(&totals[at], lo);
        atomicStore(&totals[at + 1u], hi);
    }
}

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    clear_counters(invocation);
    if invocation < 4u {
        atomicStore(&sh_extremes[invocation], 0u);
    }
    workgroupBarrier();

    sweep(workgroup.x, invocation, params.steps);
    flush();
    count(VALID_SLOT, valid_count);
    count(NAN_SLOT, nan_count);

    // The high words first, and then the low words of those who hold the winning high word.
    let keys = vec4(greatest_key(least), greatest_key(greatest));
    if WIDE {
        atomicMax(&sh_extremes[1], keys.y);
        atomicMax(&sh_extremes[3], keys.w);
        workgroupBarrier();
    }
    atomicMax(&sh_extremes[0], select(0u, keys.x, keys.y == atomicLoad(&sh_extremes[1])));
    atomicMax(&sh_extremes[2], select(0u, keys.z, keys.w == atomicLoad(&sh_extremes[3])));
    workgroupBarrier();

    publish_counters(invocation, params.slots);
    if invocation < 2u {
        publish_extreme(workgroup.x, 2u * invocation);
    }
}
