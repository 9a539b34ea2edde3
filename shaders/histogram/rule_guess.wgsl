// The bin of a key among even edges that the GPU has computed. `bounds` holds the first key of each bin, the number of
// bins that any key reaches, and the span of the edges as an f32. Keys beyond the edges count in the outer bins.
//
// No host has bounded the error of the estimate, so it is a guess that comparisons confirm, or else a search replaces.

fn load_rule() {
    let after = parameters.cells * KEY_WORDS;
    parameters.searched = bounds[after];
    parameters.scale = f32(parameters.cells) / bitcast<f32>(bounds[after + 1u]);
    parameters.ranges[0] = vec4(bounds[0], bounds[KEY_WORDS - 1u], 0u, 0u);
    if parameters.searched == 0u {
        parameters.steps = 0u;
    }
}

fn cells_of(given: Quad64) -> vec4<u32> {
    let first = spread(parameters.ranges[0].xy);
    // Else a nodata value below the edges would always take the search.
    let keys = pick(given, first, precedes(given, first));
    var distance = vec4<f32>(keys.lo - first.lo);
    if FLOAT {
        distance = approximate(keys) - approximate(first);
    } else if WIDE {
        distance += vec4<f32>(keys.hi - first.hi - vec4<u32>(keys.lo < first.lo)) * 0x1p32f;
    }
    let last = vec4(parameters.searched - 1u);
    let estimate = min(floor(distance * parameters.scale), vec4<f32>(last));
    // Adding 2^23 leaves a whole number in the low bits. Whatever else it leaves is only a wrong guess.
    var cells = min(bitcast<vec4<u32>>(estimate + 0x1p23f) & vec4(0x7fffffu), last);
    let too_high = precedes(keys, bounds_at(cells));
    let too_low = (cells < last) & !precedes(keys, bounds_at(min(cells + 1u, last)));
    if any(too_high | too_low) {
        cells = search(keys);
    }
    return cells;
}
