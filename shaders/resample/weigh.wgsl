// The sum by weight of the elements around each point, two columns at a time.

const VALUES = 0u;
const SUMS = 1u;

struct Tap {
    position: vec4<u32>,
    is_beyond: vec4<bool>,
    weight: Real,
}

// How far the first tap lies after the point.
fn first_distance(coordinate: Quad64, taps: Taps) -> Real {
    if WIDE {
        return Real(taps.first) - real(choose(Quad(), from_64(coordinate), taps.is_usable));
    }
    return Real(taps.first - bitcast<vec4<i32>>(taps.fixed.hi)) - Real(taps.fixed.lo) * 0x1p-32;
}

fn tap_at(taps: Taps, distance: Real, step: u32, axis: Axis) -> Tap {
    let index = taps.first + i32(step);
    let rounded = weight_at(distance + Real(vec4(step)), axis);
    let weight = select(Real(), rounded, vec4(step < axis.taps) & (abs(rounded) > real(splat(axis.negligible))));
    return Tap(fold_edge(params.edge, index, axis.len), is_beyond(index, axis), weight);
}

fn is_within(taps: Taps, axis: Axis) -> vec4<bool> {
    return taps.fixed.hi + (taps.fixed.lo >> vec4(31u)) < vec4(axis.len);
}

struct Totals {
    sum: Real,
    // The weights of the elements that have a value, and those of all. Without an edge there are none beyond the array.
    share: Real,
    whole: Real,
}

fn with_element(totals: Totals, plane: vec4<u32>, row: Tap, column: Tap) -> Totals {
    let at = (plane * params.rows.len + row.position) * params.columns.len + column.position - params.first;
    let element = quad_at(params.start + min(at, vec4(params.len - 1u)));
    let words = as_64(element);
    let is_missing = vec4(params.reads_missing == 1u) & (words.lo == vec4(params.missing.x)) & (words.hi == vec4(params.missing.y));
    let is_beyond = row.is_beyond | column.is_beyond;
    // The constant counts once, with the first elements.
    let has_value = select((at < vec4(params.len)) & !is_missing, vec4(params.has_edge == 1u && params.first == 0u), is_beyond);
    let weight = row.weight * column.weight;
    // An element without weight need not be finite.
    let term = choose(Quad(), choose(element, splat(params.fill), is_beyond), has_value & (weight != Real()));
    let whole = totals.whole + select(weight, Real(), is_beyond & vec4(params.has_edge == 0u));
    return Totals(totals.sum + weight * real(term), totals.share + select(Real(), weight, has_value), whole);
}

fn visit(at: u32, live: vec4<bool>, y: Quad64, x: Quad64, plane: vec4<u32>) {
    let down = taps_of(y, params.rows);
    let across = taps_of(x, params.columns);
    let top = first_distance(y, down);
    let left = first_distance(x, across);
    var totals = Totals();
    var columns = 0u;
    loop {
        let even = tap_at(across, left, columns, params.columns);
        let odd = tap_at(across, left, columns + 1u, params.columns);
        // Sums of a few terms each round less than one of all.
        var pair = Totals();
        var rows = 0u;
        loop {
            let row = tap_at(down, top, rows, params.rows);
            pair = with_element(with_element(pair, plane, row, even), plane, row, odd);
            continuing {
                rows += 1u;
                break if rows == params.rows.taps;
            }
        }
        totals = Totals(totals.sum + pair.sum, totals.share + pair.share, totals.whole + pair.whole);
        continuing {
            columns += 2u;
            break if columns >= params.columns.taps;
        }
    }
    let is_placed = vec4(BY_AREA || params.has_edge == 1u) | (is_within(down, params.rows) & is_within(across, params.columns));
    let share = select(Real(), totals.share, down.is_usable & across.is_usable & is_placed);
    // Only a point beyond the array, whose share is 0, can lack a positive one.
    let whole = select(Real(1.0), totals.whole, totals.whole > Real());
    let is_whole = params.part == VALUES;
    var result = select(share, totals.sum, is_whole || params.part == SUMS);
    if !KEEPS_TOTALS {
        result = quotient_of(result, select(whole, share, is_whole));
    }
    if is_whole {
        store(live, choose(splat(params.nothing), bits_of(result), share > real(splat(params.least_share)) * whole));
    } else if params.first == 0u {
        store(live, bits_of(result));
    } else {
        store(live, bits_of(real(fetch_output(op_sink_at)) + result));
    }
}
