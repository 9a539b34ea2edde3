// The maximum, or with MINIMUM the minimum, as the greatest rank: a key, inverted for MINIMUM, with NaN above all.
// State: xy are the rank. z is 0 for no element; with INDEXED it is otherwise the inverted index, so the first wins.

var<private> best: Quad;
var<private> best_at: vec4<u32>;

fn visit(at: u32, live: vec4<bool>, q: Quad) {
    let counted = live & !(vec4(SKIP_NAN) & is_nan(q));
    // For an index the two zeros tie.
    var rank = key(choose(q, Quad(), vec4(INDEXED && FLOAT) & is_zero(q)));
    if MINIMUM {
        rank = invert(rank);
    }
    rank = choose(rank, splat(vec2(ALL_ONES)), is_nan(q));
    if INDEXED {
        let better = counted & (key_less(best, rank) | (best_at == vec4(0u)));
        best = choose(best, rank, better);
        best_at = select(best_at, ~(at + LANES), better);
    } else {
        best = key_max(best, choose(Quad(), rank, counted));
        best_at = select(best_at, vec4(ALL_ONES), counted);
    }
}

fn partial() -> State {
    let rank = greatest_key(best);
    return State(rank, lane_max(select(best_at, vec4(0u), key_less(best, splat(rank)))), 0u);
}

fn combine(a: State, b: State) -> State {
    return select(a, b, a.y < b.y || (a.y == b.y && (a.x < b.x || (a.x == b.x && a.z < b.z))));
}

fn result(state: State) -> vec2<u32> {
    let bits = from_key(select(state.xy, ~state.xy, MINIMUM));
    return select(bits, vec2(bits.x, ALL_ONES), SIGNED_INTEGER && !WIDE && bits.x >= SIGN);
}
