//! Scans, against a loop over each line.

use rand::Rng;
use treefold::{Context, DType, Device, DynArray, Element, Error, ReductionOp, Scan, Segments, Wait, WgslReduction, s};

use crate::support::*;

/// The elements in row-major order, with `None` where there is no value.
fn read<T: Element>(array: treefold::Result<DynArray>) -> Vec<Option<T>> {
    let array = array.unwrap();
    let has_value = array.has_value().unwrap().to_vec().wait().unwrap();
    let values = array.unmasked().cast::<T>().unwrap().to_vec().wait().unwrap();
    values.into_iter().zip(has_value).map(|(value, has_value)| has_value.then_some(value)).collect()
}

fn plain<T: Element>(array: treefold::Result<DynArray>) -> Vec<T> {
    array.unwrap().typed::<T>().unwrap().to_vec().wait().unwrap()
}

#[track_caller]
fn assert_same<T: PartialEq + std::fmt::Debug>(actual: &[T], expected: &[T], case: &str) {
    assert_eq!(actual.len(), expected.len(), "{case}");
    if let Some(at) = (0..actual.len()).find(|&at| actual[at] != expected[at]) {
        panic!("{case}: element {at} is {:?}, not {:?}", actual[at], expected[at]);
    }
}

/// For each element, the state before it and the one after it. `step` gets a state, a row-major index and a row.
fn states<S: Clone>(
    shape: &[usize],
    axis: usize,
    restarts: impl Fn(usize) -> bool,
    identity: S,
    step: impl Fn(S, usize, usize) -> S,
) -> Vec<[S; 2]> {
    let (pitch, mut states) = (shape[axis + 1..].iter().product::<usize>(), Vec::<[S; 2]>::new());
    for at in 0..shape.iter().product() {
        let row = at / pitch % shape[axis];
        let before = if row == 0 || restarts(at) { identity.clone() } else { states[at - pitch][1].clone() };
        states.push([before.clone(), step(before, at, row)]);
    }
    states
}

fn either(scan: Scan, exclusive: bool) -> Scan {
    if exclusive { scan.exclusive() } else { scan }
}

/// Around the ends of quads, chunks, tiles, tasks and tiny bindings; with few and many lines, and narrow and wide rows.
const SHAPES: &[(&[usize], usize)] = &[
    (&[1], 0),
    (&[7], 0),
    (&[4096], 0),
    (&[4097], 0),
    (&[300_007], 0),
    (&[50_001, 1], 1),
    (&[30_001, 3], 1),
    (&[1001, 64], 1),
    (&[67, 1023], 1),
    (&[19, 4099], 1),
    (&[3, 70_001], 1),
    (&[30_001, 3], 0),
    (&[1101, 64], 0),
    (&[3, 70_001], 0),
    (&[70, 2052], 0),
    (&[70, 17_000], 0),
    (&[5001, 3, 5], 1),
    (&[3, 2501, 28], 1),
    (&[2, 3, 37, 5, 7], 2),
];

#[test]
fn sums_of_every_shape_have_every_element_once() {
    for (seed, &(shape, axis)) in SHAPES.iter().enumerate() {
        let values = random_bits::<i32>(&mut rng(seed as u64), shape.iter().product());
        let sums = states(shape, axis, |_| false, 0i64, |sum, at, _| sum + i64::from(values[at]));
        let inclusive = Vec::from_iter(sums.iter().map(|[_, after]| *after));
        let wrapped = Vec::from_iter(sums.iter().map(|[before, _]| *before as i32));
        for ctx in all_contexts() {
            let (x, case) = (ctx.array(&values).unwrap().reshape(shape).unwrap(), format!("{shape:?} on {ctx:?}"));
            let sums = x.cumsum(axis as isize).unwrap();
            assert_eq!(sums.shape(), shape);
            assert_same(&sums.to_vec().wait().unwrap(), &inclusive, &case);
            assert_same(
                &plain(x.scan(axis as isize).exclusive().keep_type().apply(ReductionOp::Sum, 0.0)),
                &wrapped,
                &case,
            );
        }
    }
}

#[test]
fn restarts_and_missing_values_hold_in_every_shape() {
    for (seed, &(shape, axis)) in SHAPES.iter().enumerate() {
        let values = random_bits::<u32>(&mut rng(seed as u64), shape.iter().product());
        // Segments that are shorter than a chunk, or longer than many.
        let (limit, exclusive) = (if seed % 3 == 0 { 1 << 27 } else { 1u32 << 18 }, seed % 2 == 0);
        let has_value = |at: usize| values[at] & 3 != 0;
        let step = |sum: u32, at: usize, _| sum.wrapping_add(if has_value(at) { values[at] } else { 0 });
        let sums = states(shape, axis, |at| values[at] < limit, 0, step).into_iter().enumerate();
        let expected = Vec::from_iter(sums.map(|(at, sums)| has_value(at).then_some(sums[usize::from(!exclusive)])));
        for ctx in all_contexts() {
            let x = ctx.array(&values).unwrap().reshape(shape).unwrap();
            let scan = x.scan(axis as isize).mask((&x & 3).not_equal(0).unwrap()).restarts(x.less(limit).unwrap());
            let sums = either(scan, exclusive).keep_type().apply(ReductionOp::Sum, 0.0);
            assert_same(&read(sums), &expected, &format!("{shape:?} on {ctx:?}"));
        }
    }
}

#[test]
fn views_and_expressions_scan_as_their_elements_do() {
    let values = random_bits::<i16>(&mut rng(1), 6 * 301 * 77);
    for ctx in all_contexts() {
        let x = ctx.array(&values).unwrap().reshape([6, 301, 77]).unwrap();
        let row = x.slice(s![..1, ..1, ..]).unwrap();
        let views = [x.transpose().unwrap(), x.slice(s![1.., ..;-2, 3..]).unwrap(), &x ^ &row];
        for (view, axis) in views.iter().flat_map(|view| (0..3).map(move |axis| (view, axis))) {
            let elements = view.to_vec().wait().unwrap();
            let sums = states(view.shape(), axis, |_| false, 0, |sum, at, _| sum + i64::from(elements[at]));
            let actual = view.cumsum(axis as isize - 3).unwrap().to_vec().wait().unwrap();
            assert_same(&actual, &Vec::from_iter(sums.iter().map(|sums| sums[1])), &format!("{view:?} along {axis}"));
        }
    }
}

/// The reduction of some values, each with its row, as its definition says. `None` is no result.
fn reduced(op: ReductionOp, parameter: f64, output: usize, taken: &[(f64, usize)]) -> Option<f64> {
    use ReductionOp::*;
    let (values, count) = (taken.iter().map(|&(value, _)| value), taken.len() as f64);
    let (least, greatest) = (values.clone().reduce(f64::min), values.clone().reduce(f64::max));
    let row_of = |wanted| taken.iter().find(|&&(value, _)| Some(value) == wanted).map(|&(_, row)| row as f64);
    let mean = values.clone().sum::<f64>() / count;
    let squares = values.clone().map(|value| (value - mean).powi(2)).sum::<f64>();
    let variance = if count > parameter { squares / (count - parameter) } else { f64::NAN };
    let nonzero = values.clone().filter(|&value| value != 0.0).count() as f64;
    match op {
        Sum => Some(values.sum()),
        Product => Some(values.product()),
        Min => least,
        Max => greatest,
        MinMax => [least, greatest][output],
        ArgMin => row_of(least),
        ArgMax => row_of(greatest),
        All => Some(f64::from(nonzero == count)),
        Any => Some(f64::from(nonzero > 0.0)),
        CountNonzero => Some(nonzero),
        Mean | Variance | Std if taken.is_empty() => None,
        Mean => Some(mean),
        Variance => Some(variance),
        Std => Some(variance.sqrt()),
        Norm if parameter.is_infinite() => Some(values.fold(0.0, |largest, value| value.abs().max(largest))),
        Norm => Some(values.map(|value| value.abs().powf(parameter)).sum::<f64>().powf(parameter.recip())),
        _ => panic!("{op} has no reference"),
    }
}

#[test]
fn every_operator_gives_the_reduction_of_each_prefix() {
    let norms = [1.0, 3.0, f64::INFINITY].map(|p| (ReductionOp::Norm, p));
    let with_default = |&op: &ReductionOp| (op, op.parameter().map_or(0.0, |(_, default)| default.max(1.0)));
    for (seed, (op, parameter)) in ReductionOp::ALL.iter().map(with_default).chain(norms).enumerate() {
        let mut rng = rng(seed as u64);
        let mut value = || if rng.random_ratio(1, 40) { 0.0 } else { rng.random_range(-14..=16) as f32 / 8.0 };
        let values = Vec::from_iter((0..4500).map(|_| value()));
        let cases: [(&Context, &[usize], bool, bool); 6] = [
            (cpu(), &[4500], true, true),
            (cpu(), &[90, 50], false, false),
            (cpu(), &[70], false, false),
            (cpu(), &[70], false, true),
            (discrete_gpu(), &[4500], true, seed % 2 == 0),
            (gpu(), &[30, 50], false, seed % 2 == 1),
        ];
        for (ctx, shape, is_marked, exclusive) in cases {
            let values = &values[..shape.iter().product()];
            let has_value = |at: usize| !is_marked || values[at] != 1.0;
            let take = |mut taken: Vec<_>, at: usize, row| {
                taken.extend(has_value(at).then_some((f64::from(values[at]), row)));
                taken
            };
            let prefixes = states(shape, 0, |at| is_marked && values[at] == 2.0, Vec::new(), take);
            let x = ctx.array(values).unwrap().reshape(shape).unwrap();
            let scan = if is_marked { x.scan(0).nodata(1).restarts(x.equal(2.0).unwrap()) } else { x.scan(0) };
            let result = either(scan, exclusive).apply(op, parameter).unwrap();
            assert_eq!(result.dtype(), x.along([0]).apply(op, parameter).unwrap().dtype(), "{op}");
            let actual = read::<f64>(Ok(result));
            assert_eq!(actual.len(), op.outputs() * values.len());
            for (index, actual) in actual.into_iter().enumerate() {
                let (output, at) = (index / values.len(), index % values.len());
                let expected = reduced(op, parameter, output, &prefixes[at][usize::from(!exclusive)]);
                let is_moment = matches!(op, ReductionOp::Mean | ReductionOp::Variance | ReductionOp::Std);
                let expected = expected.or((is_moment && !is_marked).then_some(f64::NAN)).filter(|_| has_value(at));
                let agrees = actual.zip(expected).map_or(actual == expected, |(actual, expected)| {
                    (actual - expected).abs() <= 2e-5 * expected.abs().max(1.0) || actual.is_nan() && expected.is_nan()
                });
                assert!(agrees, "{op}({parameter}) of {shape:?} on {ctx:?}: {index} is {actual:?}, not {expected:?}");
            }
        }
    }
}

#[test]
fn every_operator_goes_on_from_one_thread_to_the_next() {
    let mut rng = rng(5);
    let mut value = |at| if at % 50_000 == 7 { f64::NAN } else { rng.random_range(0.99..1.01) };
    let values = Vec::from_iter((0..210_000).map(&mut value));
    for (&op, columns) in ReductionOp::ALL.iter().flat_map(|op| [1, 3, 10].map(|columns| (op, columns))) {
        let (rows, parameter) = (values.len() / columns, op.parameter().map_or(0.0, |(_, default)| default));
        let x = cpu().array(&values).unwrap().reshape([rows, columns]).unwrap();
        let last = read::<f64>(x.scan(0).skip_nan().apply(op, parameter).unwrap().slice_axis(-2, rows - 1..));
        let whole = read::<f64>(x.along([0]).skip_nan().apply(op, parameter));
        assert_eq!(last.len(), whole.len());
        for (last, whole) in last.into_iter().map(Option::unwrap).zip(whole.into_iter().map(Option::unwrap)) {
            assert!((last - whole).abs() <= 1e-10 * whole.abs(), "{op} of {columns} columns: {last}, not {whole}");
        }
    }
}

#[test]
fn every_type_has_numpys_results() {
    let mut rng = rng(2);
    let values = Vec::from_iter((0..201).map(|at| if at < 5 { 2 } else { rng.random_range(0..2) * (1 + at / 150) }));
    for (&dtype, ctx) in DType::ALL.iter().flat_map(|dtype| both_sides().map(|ctx| (dtype, ctx))) {
        let x = ctx.array::<i32>(&values).unwrap().cast_to(dtype).unwrap().eval().unwrap();
        let elements = x.cast::<f64>().unwrap().to_vec().wait().unwrap();
        let running = |first: f64, merge: fn(f64, f64) -> f64| {
            let states = states(&[201], 0, |_| false, first, |state, at, _| merge(state, elements[at]));
            Vec::from_iter(states.iter().map(|states| Some(states[1])))
        };
        let wide = match dtype {
            _ if dtype.is_float() => dtype,
            _ if dtype.is_unsigned_integer() => DType::U64,
            _ => x.sum_axis(0).unwrap().dtype(),
        };
        for (name, result, result_type, expected) in [
            ("cumsum", x.cumsum(0), wide, running(0.0, |a, b| a + b)),
            ("cumprod", x.cumprod(0), wide, running(1.0, |a, b| a * b)),
            ("cummin", x.cummin(0), dtype, running(f64::INFINITY, f64::min)),
        ] {
            assert_eq!(result.as_ref().unwrap().dtype(), result_type, "{name} of {dtype}");
            assert_same(&read(result), &expected, &format!("{name} of {dtype} on {ctx:?}"));
        }
    }
}

#[test]
fn a_kept_type_wraps_at_its_width() {
    for ctx in both_sides() {
        let kept = |x: DynArray, op| x.scan(0).keep_type().apply(op, 0.0);
        let (bytes, truths) = (ctx.array(&[100i8, 100, -3]).unwrap(), ctx.array(&[true, false, true]).unwrap());
        assert_eq!(plain::<i8>(kept(bytes.clone().into(), ReductionOp::Sum)), [100, -56, -59]);
        assert_eq!(plain::<i8>(kept(bytes.into(), ReductionOp::Product)), [100, 16, -48]);
        assert_eq!(plain::<bool>(kept(truths.clone().into(), ReductionOp::Sum)), [true; 3]);
        assert_eq!(plain::<bool>(kept(truths.into(), ReductionOp::Product)), [true, false, false]);
        let wide = ctx.array(&[u64::MAX, 2, 1 << 40]).unwrap();
        assert_eq!(plain::<u64>(kept(wide.into(), ReductionOp::Sum)), [u64::MAX, 1, (1 << 40) + 1]);
    }
}

#[test]
fn a_nan_spreads_unless_it_is_skipped() {
    let nan = f32::NAN;
    for ctx in all_contexts() {
        let x = ctx.array(&[nan, 2.0, nan, 1.0, f32::INFINITY, 4.0, 1.0, 3.0, nan, 5.0, 0.0, 0.0]).unwrap();
        let x = x.reshape([2, 6]).unwrap();
        let shown = |scan: Scan, op| format!("{:?}", plain::<f32>(scan.apply(op, 0.0)));
        let spread = "[NaN, NaN, NaN, NaN, NaN, NaN, 1.0, 4.0, NaN, NaN, NaN, NaN]";
        assert_eq!(shown(x.scan(1), ReductionOp::Sum), spread);
        assert_eq!(shown(x.scan(1), ReductionOp::Max), spread.replace('4', "3"));
        let sums = "[0.0, 2.0, 2.0, 3.0, inf, inf, 1.0, 4.0, 4.0, 9.0, 9.0, 9.0]";
        assert_eq!(shown(x.scan(1).skip_nan(), ReductionOp::Sum), sums);
        let least = "[NaN, 2.0, 2.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 0.0, 0.0]";
        assert_eq!(shown(x.scan(1).skip_nan(), ReductionOp::Min), least);
    }
}

#[test]
fn an_index_counts_along_the_whole_axis() {
    let values = Vec::from_iter((0..140_001).map(|at| at / 1000));
    for (ctx, shape) in all_contexts().into_iter().flat_map(|ctx| [(ctx, [140_001, 1]), (ctx, [46_667, 3])]) {
        let step = |best: (i32, i64), at: usize, row| if values[at] > best.0 { (values[at], row as i64) } else { best };
        let expected = Vec::from_iter(states(&shape, 0, |_| false, (-1, 0), step).iter().map(|best| best[1].1));
        let x = ctx.array(&values).unwrap().reshape(shape).unwrap();
        assert_same(&plain(x.scan(0).apply(ReductionOp::ArgMax, 0.0)), &expected, &format!("{shape:?} on {ctx:?}"));
    }
}

#[test]
fn a_long_sum_of_f32_neither_stalls_nor_drifts_and_repeats() {
    // One by one in f32, the first term would swallow all the others.
    let mut values = vec![0.1f32; 1 << 20];
    values[0] = 4e6;
    let one_thread = request(Device::Cpu).threads(1).wait().unwrap();
    let sums = |ctx: &Context, columns: usize| {
        let x = ctx.array(&values).unwrap().reshape([values.len() / columns, columns]).unwrap();
        x.cumsum(0).unwrap().to_vec().wait().unwrap()
    };
    for columns in [1, 4] {
        let shape = [values.len() / columns, columns];
        let exact = states(&shape, 0, |_| false, 0.0, |sum, at, _| sum + f64::from(values[at]));
        for ctx in all_contexts() {
            let actual = sums(ctx, columns);
            let errors = actual.iter().zip(&exact).map(|(&actual, [_, exact])| (f64::from(actual) / exact - 1.0).abs());
            let worst = errors.fold(0.0, f64::max);
            assert!(worst < 4e-6, "{worst} on {ctx:?}");
            assert!(actual == sums(ctx, columns));
        }
    }
    let mut rng = rng(3);
    let doubles = Vec::from_iter((0..3 << 20).map(|_| rng.random::<f64>()));
    let [one, many] = [&one_thread, cpu()].map(|ctx| plain::<f64>(ctx.array(&doubles).unwrap().into_dyn().cumsum(0)));
    assert!(one == many);
}

#[test]
fn segments_come_in_any_order_and_may_leave_gaps() {
    let runs = [vec![(5..6, 1.0), (6..8, 1.0)], vec![], vec![(1..3, 1.0)], vec![(3..4, 1.0)]];
    let segments = Segments::from_runs(runs).unwrap();
    for ctx in all_contexts() {
        let x = ctx.array(&[9u8, 1, 2, 3, 9, 4, 6, 5, 9]).unwrap();
        let of = |scan: Scan, op| Vec::from_iter(read::<i64>(scan.apply(op, 0.0)).iter().map(|it| it.unwrap_or(-1)));
        let scan = x.scan_segments(&segments);
        assert_eq!(of(scan.clone(), ReductionOp::Sum), [-1, 1, 3, 3, -1, 4, 10, 15, -1]);
        assert_eq!(of(scan.clone().exclusive(), ReductionOp::ArgMax), [-1, -1, 1, -1, -1, -1, 5, 6, -1]);
        assert_eq!(of(scan.restarts(x.equal(6).unwrap()), ReductionOp::Sum), [-1, 1, 3, 3, -1, 4, 6, 11, -1]);
        let whole = x.scan_segments(&Segments::from_offsets(&[0, 2, 9]).unwrap()).apply(ReductionOp::Min, 0.0);
        assert_eq!(plain::<u8>(whole), [9, 1, 2, 2, 2, 2, 2, 2, 2]);

        let every_row = ctx.array(&[0u8, 0, 7]).unwrap();
        let rows = x.reshape([3, 3]).unwrap().scan(1).restarts(every_row);
        assert_eq!(of(rows, ReductionOp::Sum), [9, 10, 2, 3, 12, 4, 6, 11, 9]);
    }
}

#[test]
fn nothing_scans_to_nothing_and_mistakes_are_named() {
    for ctx in both_sides() {
        let empty = ctx.array::<f32>(&[]).unwrap().reshape([3, 0]).unwrap();
        for (axis, op) in [0, 1].into_iter().flat_map(|axis| [(axis, ReductionOp::Sum), (axis, ReductionOp::Min)]) {
            let result = empty.scan(axis).exclusive().apply(op, 0.0).unwrap();
            assert_eq!(result.shape(), [3, 0]);
            assert_eq!(read::<f32>(Ok(result)), []);
        }
        let x = ctx.array(&[1.0f32; 4]).unwrap();
        let refusal = |scan: Scan| scan.apply(ReductionOp::Sum, 0.0).unwrap_err();
        let by = |runs: Vec<Vec<_>>| refusal(x.scan_segments(&Segments::from_runs(runs).unwrap())).to_string();
        assert!(matches!(refusal(x.scan(1)), Error::Shape(_)));
        assert!(matches!(refusal(x.scan(0).restarts(&x)), Error::Type(_)));
        assert!(matches!(refusal(x.scan(0).restarts(ctx.array(&[true; 3]).unwrap())), Error::Shape(_)));
        assert!(by(vec![vec![(0..5, 1.0)]]).contains("5 or more"));
        assert!(by(vec![vec![(0..4, 2.0)]]).contains("no weights"));
        assert!(by(vec![vec![(0..1, 1.0), (2..3, 1.0)]]).contains("segment 0 has 0..1 and then 2..3"));
        assert!(by(vec![vec![(2..4, 1.0)], vec![(0..3, 1.0)]]).contains("element 2 is in segments 1 and 0"));
    }
    let lacking = tiny_gpu().array(&[1i32]).unwrap().scan(0).apply(ReductionOp::Mean, 0.0);
    assert!(matches!(lacking, Err(Error::Unsupported(_))));
}

/// Composes the maps `y -> a × y + b`, which does not commute. `lift` has the given body.
fn affine(lift: &str) -> WgslReduction {
    let text = format!(
        "fn identity() -> vec2u {{ return vec2(1u, 0u); }}
        fn lift(x: u32) -> vec2u {{ {lift} }}
        fn merge(a: vec2u, b: vec2u) -> vec2u {{ return vec2(a.x * b.x, a.y * b.x + b.y); }}
        fn finish(state: vec2u) -> vec2u {{ return state; }}"
    );
    cpu().wgsl_reduction(&text).wait().unwrap()
}

fn compose(a: [u32; 2], b: [u32; 2]) -> [u32; 2] {
    [a[0].wrapping_mul(b[0]), a[1].wrapping_mul(b[0]).wrapping_add(b[1])]
}

#[test]
fn a_users_operator_need_not_commute() {
    let lift = |x: u32| [x | 1, x];
    let without_closures = affine("return vec2(x | 1u, x);");
    let with_closures = without_closures.with_cpu([1, 0], lift, compose, |state| state).unwrap();
    let long_loop = affine("var y = x; for (var i = 0u; i < 900u; i++) { y += i; } return vec2(x | 1u, y - 404550u);");
    let mut cases = Vec::from_iter(all_contexts().map(|ctx| (ctx, &with_closures, 140_001)));
    cases.extend([(discrete_gpu(), &without_closures, 0), (gpu(), &long_loop, 3000)]);
    for (ctx, operator, len) in cases {
        let values = random_bits::<u32>(&mut rng(4), len);
        for shape in [[len, 1], [len / 3, 3]] {
            let maps = states(&shape, 0, |_| false, [1, 0], |map, at, _| compose(map, lift(values[at])));
            let expected = Vec::from_iter((0..2).flat_map(|part| maps.iter().map(move |map| map[1][part])));
            let result = ctx.array(&values).unwrap().reshape(shape).unwrap().scan(0).reduce_with(operator).unwrap();
            assert_eq!(result.shape(), [2, shape[0], shape[1]]);
            assert_same(&plain(Ok(result)), &expected, &format!("{shape:?} on {ctx:?}"));
        }
    }
    let on_cpu = cpu().array(&[1u32]).unwrap().scan(0).reduce_with(&without_closures);
    assert!(matches!(on_cpu, Err(Error::Unsupported(_))));
}

#[test]
fn a_recorded_scan_follows_its_input() {
    const LEN: usize = 40_001;
    let ctx = request(Device::Gpu).limits(treefold::Limits::Tiny).wait().unwrap();
    let (mut x, mut sums) = (ctx.array(vec![1u32; LEN]).unwrap(), ctx.array(vec![0u64; LEN]).unwrap());
    let halves = Segments::from_offsets(&[0, 30_000, LEN]).unwrap();
    let pass = ctx.record(|| x.scan_segments(&halves).write_to(ReductionOp::Sum, 0.0, sums.view_mut())).unwrap();
    for term in [3, 5] {
        x.view_mut().assign(term).unwrap();
        pass.run().unwrap();
        let expected = Vec::from_iter((0..LEN as u64).map(|at| u64::from(term) * (at % 30_000 + 1)));
        assert_same(&sums.to_vec().wait().unwrap(), &expected, "a run");
    }
}
