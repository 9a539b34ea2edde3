// The sum of f64s on a GPU without them. Each addition rounds as IEEE 754 says. State: sum, as bits.

fn identity() -> State {
    return State(Quad());
}

fn lift(value: Quad, row: vec4<u32>) -> State {
    return State(value);
}

fn merge(a: State, b: State) -> State {
    let ascending = key_less(Quad(a.sum.lo, a.sum.hi & vec4(~SIGN)), Quad(b.sum.lo, b.sum.hi & vec4(~SIGN)));
    let large = choose(a.sum, b.sum, ascending);
    let small = choose(b.sum, a.sum, ascending);
    let opposed = (large.hi ^ small.hi) >= vec4(SIGN);
    let x = unpack(large);
    let y = unpack(small);
    // One place down leaves room for the carry.
    let addend = op_negate_where_64(shift_down_sticky(y.significand, x.field - y.field + 1), opposed);
    let total = op_add_64(op_shift_down(x.significand, vec4(1u)), addend);
    let cancels = op_is_zero_64(total);
    let sum = pack(normalise(Unpacked(total, x.field + 1)), cancels, select(large.hi & vec4(SIGN), vec4(0u), cancels));
    let non_finite = Quad(large.lo, select(large.hi, vec4(~SIGN), cancels));
    return State(choose(sum, non_finite, x.field == vec4(MAX_FIELD)));
}

fn finish(state: State) -> Quad {
    return state.sum;
}
