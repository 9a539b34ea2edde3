// Turns indices into positions on an axis. One that is outside it gives 0, and raises the fault record.

struct Params {
    steps: u32,
    extent: u32,
    // What the host is to say of a fault.
    meaning: u32,
}

@group(0) @binding(1) var<storage, read_write> record: array<atomic<u32>, 8>;

fn raise(lo: u32, hi: u32) {
    if atomicMax(&record[0], 1u) == 0u {
        atomicStore(&record[1], params.meaning);
        atomicStore(&record[2], params.extent);
        atomicStore(&record[3], u32(SIGNED_INTEGER));
        atomicStore(&record[4], lo);
        atomicStore(&record[5], hi);
    }
}

fn visit(at: u32, live: vec4<bool>, index: Quad) {
    let lo = as_64(index).lo;
    let hi = select(as_64(index).hi, sign_mask(lo), SIGNED_INTEGER && !WIDE);
    let counts_back = vec4(SIGNED_INTEGER) & (hi == vec4(ALL_ONES));
    let position = select(lo, lo + params.extent, counts_back);
    // Counting back ends inside exactly if the sum carries.
    let inside = select((hi == vec4(0u)) & (lo < vec4(params.extent)), position < lo, counts_back);
    let wrong = live & !inside;
    if any(wrong) {
        let lane = lane_max(select(vec4(0u), LANES, wrong));
        raise(lo[lane], hi[lane]);
    }
    store(live, select(vec4(0u), position, inside));
}
