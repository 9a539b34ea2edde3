// Writes what has come up to each step, or if EXCLUSIVE before it.

const WRITES_PREFIXES = true;

fn carries_of(chunks: Chunks) -> Item {
    let live = chunks.live & vec4(grid.reads_carries != 0u);
    var carry = nothing();
    if live.x {
        carry.state = choose_state(identity(), read_carried(select(chunks.carry.xxxx, chunks.carry, live)), live);
    }
    return carry;
}

// `carry` is all that comes before the four steps, and `sums` count from the first of them.
fn write_prefixes(path: Path, carry: Item, four: Four, sums: Four) {
    let a = joined(carry, sums.a).state;
    let b = joined(carry, sums.b).state;
    let c = joined(carry, sums.c).state;
    if EXCLUSIVE {
        write_four(path, before(four.a, carry.state), before(four.b, a), before(four.c, b), before(four.d, c));
    } else {
        write_four(path, a, b, c, joined(carry, sums.d).state);
    }
}

fn before(item: Item, earlier: State) -> State {
    return choose_state(earlier, identity(), is_first(item));
}

fn leave(chunks: Chunks, carry: Item, total: Item) {
    write_carried(chunks.carry, chunks.live & vec4(grid.leaves_carries != 0u), joined(carry, total).state);
}
