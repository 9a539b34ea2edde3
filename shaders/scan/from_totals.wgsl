// The items that to_totals.wgsl has left. `state_at` is that of reduce/from_states.wgsl.

@group(0) @binding(3) var<storage> earlier_restarts: array<u32>;

fn item_at(path: Path) -> Item {
    var item = Item(state_at(path.at, path.row, is_live(path)), vec4(false));
    if RESTARTS {
        let at = select(vec4(0u), path.at, is_live(path));
        let flags = vec4(earlier_restarts[at.x], earlier_restarts[at.y], earlier_restarts[at.z], earlier_restarts[at.w]);
        item.restarts = is_live(path) & (flags != vec4(0u));
    }
    return item;
}

fn read_four(path: Path) -> Four {
    let third = next(next(path));
    return Four(item_at(path), item_at(next(path)), item_at(third), item_at(next(third)));
}

// A chunk needs its carry up to the place where a segment starts in it.
fn is_first(item: Item) -> vec4<bool> {
    return vec4(false);
}
