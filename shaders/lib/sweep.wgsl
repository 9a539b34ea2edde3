// Walks a workgroup over its share of a source: `steps` rounds, in each of which neighbouring invocations take
// neighbouring groups. `steps` is a multiple of UNROLL, which is 1, 2 or 4; naga's loops do not unroll by themselves.
fn sweep(workgroup: u32, invocation: u32, steps: u32) {
    let first = workgroup * steps * WG_SIZE + invocation;
    let end = min(first + steps * WG_SIZE, source.last_group + 1u);
    for (var index = first; index < end; index += UNROLL * WG_SIZE) {
        visit_group(index);
        if UNROLL >= 2u {
            visit_group(index + WG_SIZE);
        }
        if UNROLL >= 4u {
            visit_group(index + 2u * WG_SIZE);
            visit_group(index + 3u * WG_SIZE);
        }
    }
}
