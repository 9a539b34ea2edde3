// The least of the most frequent values: one scan for each distinct key, in ascending order.

fn store_result(place: vec2<u32>, cell: u32) {
    var best = invert(Quad());
    var most = vec4(0u);
    var counted = vec4(0u);
    var pivot = Quad();
    loop {
        scan_windows(cell, pivot);
        let equal = around.up_to_pivot - counted;
        best = choose(best, pivot, equal > most);
        most = max(most, equal);
        counted = around.up_to_pivot;
        pivot = around.above;
        continuing { break if all(counted == around.count); }
    }
    c_store(place, result_lanes(place), result_exists(place), element_of(best));
}
