// Counts the elements of one piece of a sorted line that come before each value, and adds that to the earlier pieces'.

struct Params {
    steps: u32,
    first: u32,
    len: u32,
    // 1 to count equal elements too, and 2 if there are earlier pieces.
    flags: u32,
    order: Order,
}

fn visit(at: u32, live: vec4<bool>, value: Quad) {
    let top = 1u << firstLeadingBit(params.len);
    let count = count_before(vec4(params.first), vec4(params.len), sort_key(value), vec4(params.flags % 2u == 1u), top);
    store(live, count + select(vec4(0u), fetch_output(op_sink_at), params.flags >= 2u));
}
