// Exact sums in one pass: of the elements, of their squares, or of the products of two arrays; with STATS, also counts
// and extremes. The host makes `visit` call one of the two below, by the number of arrays.
//
// Over a whole source, dispatches add to what is in `totals`, so a stream needs one read-back. Over segments, each
// workgroup leaves its own counters there.

struct Params {
    // The keys of nodata, inclusive. With first above last there is none.
    nodata_first: vec2<u32>,
    nodata_last: vec2<u32>,
    steps: u32,
    counters: u32,
}

@group(0) @binding(0) var<uniform> params: Params;

var<private> valid_count: u32;
var<private> nan_count: u32;
// Inverted, so that for both extremes the greater key wins and zero stands for none. The first four counters hold the
// workgroup's: least lo, least hi, greatest lo, greatest hi.
var<private> least: Quad;
var<private> greatest: Quad;

// Narrow keys meet in one lane, which spares registers. For wide ones that would take longer than it saves.
fn narrowed(keys: Quad) -> Quad {
    return choose(choose(Quad(), splat(greatest_key(keys)), LANES == vec4(0u)), keys, vec4(WIDE));
}

fn visit_one(live: vec4<bool>, q: Quad) {
    var valid = live;
    if STATS {
        let k = key(q);
        let is_data = key_less(k, splat(params.nodata_first)) | key_less(splat(params.nodata_last), k);
        valid = live & is_data & !is_nan(q);
        valid_count += lane_sum(vec4<u32>(valid));
        nan_count += lane_sum(vec4<u32>(live & is_nan(q)));
        least = key_max(least, narrowed(choose(Quad(), invert(k), valid)));
        greatest = key_max(greatest, narrowed(choose(Quad(), k, valid)));
    }
    let a = parts(q, valid);
    accumulate(a, a);
}

fn visit_two(live: vec4<bool>, first: Quad, second: Quad) {
    accumulate(parts(first, live), parts(second, live));
}

fn settle() {
    flush();
    count(VALID_AT, valid_count);
    if WEIGHTED && valid_count != 0u {
        deposit_weighted(WEIGHT_AT, 0u, vec4(valid_count, 0u, 0u, 0u));
    }
    valid_count = 0u;
}

// There are no 64-bit atomics, so each workgroup index has four words of its own after the counters.
fn publish_extreme(workgroup: u32, word: u32) {
    let at = 2u * COUNTERS + 4u * workgroup + word;
    let lo = atomicLoad(&sh_counters[word]);
    let hi = atomicLoad(&sh_counters[word + 1u]);
    let hi_before = atomicLoad(&totals[at + 1u]);
    if hi > hi_before || (hi == hi_before && lo > atomicLoad(&totals[at])) {
        atomicStore(&totals[at], lo);
        atomicStore(&totals[at + 1u], hi);
    }
}

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    clear_counters(invocation);
    workgroupBarrier();

    walk(workgroup.x, invocation, params.steps);
    if STATS {
        count(NAN_AT, nan_count);
        // The high words first, and then the low words of those who hold the winning high word.
        let keys = vec4(greatest_key(least), greatest_key(greatest));
        if WIDE {
            atomicMax(&sh_counters[1], keys.y);
            atomicMax(&sh_counters[3], keys.w);
            workgroupBarrier();
        }
        atomicMax(&sh_counters[0], select(0u, keys.x, keys.y == atomicLoad(&sh_counters[1])));
        atomicMax(&sh_counters[2], select(0u, keys.z, keys.w == atomicLoad(&sh_counters[3])));
    }
    workgroupBarrier();

    if WEIGHTED {
        for (var counter = invocation; counter < params.counters; counter += WG_SIZE) {
            atomicStore(&totals[workgroup.x * COUNTERS + counter], atomicLoad(&sh_counters[counter]));
        }
        return;
    }
    publish_counters(invocation, params.counters);
    if STATS && invocation < 2u {
        publish_extreme(workgroup.x, 2u * invocation);
    }
}
