// The median, by halving the range of keys that it lies in. Each end moves on to a key of the window, so that takes
// about as many scans as the window's size has bits.

fn halfway(a: Quad, b: Quad) -> Quad {
    let low = as_64(a);
    let high = as_64(b);
    let differing = Quad64(low.lo ^ high.lo, low.hi ^ high.hi);
    let half = Quad64((differing.lo >> vec4(1u)) | (differing.hi << vec4(31u)), differing.hi >> vec4(1u));
    return from_64(add_64(Quad64(low.lo & high.lo, low.hi & high.hi), half));
}

fn store_result(place: vec2<u32>, cell: u32) {
    // The upper middle lies from `low` to `high`. So many keys are less than `low`, and `before` is the last of them.
    var low = Quad();
    var high = invert(Quad());
    var fewer = vec4(0u);
    var before = Quad();
    var pivot = high;
    loop {
        scan_windows(cell, pivot);
        let is_beyond = around.up_to_pivot <= around.count / 2u;
        high = choose(around.below, high, is_beyond);
        low = choose(low, around.above, is_beyond);
        fewer = select(fewer, around.up_to_pivot, is_beyond);
        before = choose(before, around.below, is_beyond);
        pivot = halfway(low, high);
        continuing { break if !any(key_less(low, high)); }
    }
    let lower = choose(low, before, (2u * fewer == around.count) & (fewer > vec4(0u)));
    c_store(place, result_lanes(place), result_exists(place), middle(element_of(lower), element_of(low)));
}
