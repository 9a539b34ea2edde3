// Walks a workgroup over its share of a source: `steps` rounds, in each of which neighbouring invocations take
// neighbouring groups. UNROLL is 1, 2 or 4; naga's loops do not unroll by themselves.
fn sweep(workgroup: u32, invocation: u32, steps: u32) {
    var index = workgroup * steps * WG_SIZE + invocation;
    let end = min(index + steps * WG_SIZE, source.last_group + 1u);
    if UNMASKED_LOOP {
        let whole_end = min(end, source.len / GROUP);
        for (; index + (UNROLL - 1u) * WG_SIZE < whole_end; index += UNROLL * WG_SIZE) {
            visit_group(index, true);
            if UNROLL >= 2u {
                visit_group(index + WG_SIZE, true);
            }
            if UNROLL >= 4u {
                visit_group(index + 2u * WG_SIZE, true);
                visit_group(index + 3u * WG_SIZE, true);
            }
        }
    }
    for (; index < end; index += WG_SIZE) {
        visit_group(index, false);
    }
}
