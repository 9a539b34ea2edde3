// Reduces tiles and emits their results, or their states if there is more to merge.

fn process(tile: Tile, slots: Slots, invocation: u32) {
    var state = accumulate(tile, slots);
    if FOLDED {
        state = merge_folds(invocation, slots, state);
    }
    let live = are_inside(tile, slots) & (vec4(!FOLDED) | (slots.fold == vec4(0u)));
    emit(outputs_of(tile, slots) + tile.chunk * grid.inner, live, state);
}
