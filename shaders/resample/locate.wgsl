// The position in its plane of each element that votes for a point. The nearest is the only voter of its cell.

const NOWHERE = ALL_ONES;
const BEYOND = ALL_ONES - 1u;

fn visit(at: u32, live: vec4<bool>, y: Quad64, x: Quad64, voter: vec4<u32>) {
    let down = taps_of(y, params.rows);
    let across = taps_of(x, params.columns);
    let steps = voter / params.columns.taps;
    let row = down.first + vec4<i32>(steps);
    let column = across.first + vec4<i32>(voter - steps * params.columns.taps);
    let within = fold_edge(params.edge, row, params.rows.len) * params.columns.len
        + fold_edge(params.edge, column, params.columns.len);
    let outside = vec4(select(NOWHERE, BEYOND, params.has_edge == 1u));
    let position = select(within, outside, is_beyond(row, params.rows) | is_beyond(column, params.columns));
    let votes = down.is_usable & across.is_usable & (row <= down.last) & (column <= across.last);
    store(live, select(vec4(NOWHERE), position, votes));
}
