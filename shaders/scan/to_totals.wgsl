// Leaves the total of each chunk, and nothing for its steps.

const WRITES_PREFIXES = false;

@group(0) @binding(4) var<storage, read_write> later_restarts: array<u32>;

fn carries_of(chunks: Chunks) -> Item {
    return nothing();
}

fn write_prefixes(path: Path, carry: Item, four: Four, sums: Four) {}

fn leave(chunks: Chunks, carry: Item, total: Item) {
    emit(chunks.index, chunks.live, total.state);
    if RESTARTS {
        if chunks.live.x { later_restarts[chunks.index.x] = u32(total.restarts.x); }
        if chunks.live.y { later_restarts[chunks.index.y] = u32(total.restarts.y); }
        if chunks.live.z { later_restarts[chunks.index.z] = u32(total.restarts.z); }
        if chunks.live.w { later_restarts[chunks.index.w] = u32(total.restarts.w); }
    }
}
