// A pass of a resize: for each of [planes, runs, columns], the sum of a run of elements by the table's weights.

struct Params {
    len: u32,
    // In the output.
    start: u32,
    runs: u32,
    columns: u32,
    // Where the first column of the first plane starts in the source. It wraps if that is before the bound part.
    origin: u32,
    plane_stride: u32,
    tap_stride: u32,
    width: u32,
    // Whether the output holds the sums of earlier parts of the source.
    adds: u32,
}

@group(0) @binding(0) var<uniform> params: Params;

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(global_invocation_id) invocation: vec3<u32>) {
    let wanted = 4u * invocation.x + LANES;
    let index = min(wanted, vec4(params.len - 1u));
    let line = index / params.columns;
    let plane = line / params.runs;
    let run = line - plane * params.runs;
    let first = words_at(params.runs * params.width * WORDS + run);
    var at = params.origin + plane * params.plane_stride + first * params.tap_stride + (index - line * params.columns);
    var sum = Real();
    var tap = 0u;
    loop {
        let weight = quad_at(run * params.width + tap);
        // An element without weight need not be finite.
        sum += real(weight) * real(choose(load(at), Quad(), is_zero(weight) | (at >= vec4(source.len))));
        continuing {
            at += params.tap_stride;
            tap += 1u;
            break if tap == params.width;
        }
    }
    let live = wanted == index;
    if params.adds == 1u && live.x {
        sum += real(fetch_output(params.start + index));
    }
    put(params.start + index, live, bits_of(sum));
}
