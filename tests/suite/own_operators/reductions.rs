//! Reductions, on every domain.

use treefold::{DType, s};

use super::*;
use crate::support::{all_contexts, both_sides};

/// A state of several types, whose identity is not zero and whose sum notices an element that counts twice.
const SURVEY: &str = "
    struct Range { least: f32, greatest: f32 }
    struct State { range: Range, totals: array<u32, 2>, all_even: bool }
    fn identity() -> State { return State(Range(1e9, -1e9), array(0u, 0u), true); }
    fn lift(x: f32) -> State { return State(Range(x, x), array(1u, u32(x)), u32(x) % 2u == 0u); }
    fn merge(a: State, b: State) -> State {
        let range = Range(min(a.range.least, b.range.least), max(a.range.greatest, b.range.greatest));
        return State(range, array(a.totals[0] + b.totals[0], a.totals[1] + b.totals[1]), a.all_even && b.all_even);
    }
    fn finish(all: State) -> vec4i {
        let count = i32(all.totals[0]);
        return vec4(i32(all.range.least), i32(all.range.greatest), select(count, -count, all.all_even), i32(all.totals[1]));
    }";

fn surveying() -> WgslReduction {
    let lift = |x: f32| [x as i32, x as i32, 1, x as i32, x as i32 % 2];
    let merge = |a: [i32; 5], b: [i32; 5]| [a[0].min(b[0]), a[1].max(b[1]), a[2] + b[2], a[3] + b[3], a[4] | b[4]];
    let finish = |[least, greatest, count, sum, odd]: [i32; 5]| [least, greatest, count * (2 * odd - 1), sum];
    reduction(SURVEY).with_cpu([1_000_000_000, -1_000_000_000, 0, 0, 0], lift, merge, finish).unwrap()
}

/// The results of some lines, as an array holds them.
fn survey(lines: impl IntoIterator<Item = Vec<u32>>) -> Vec<i32> {
    let of_line = |line: Vec<u32>| {
        let (line, is_even) = (Vec::from_iter(line.iter().map(|&x| x as i32)), line.iter().all(|x| x % 2 == 0));
        let (least, greatest) = (line.iter().min().unwrap_or(&1_000_000_000), line.iter().max());
        let count = if is_even { -(line.len() as i32) } else { line.len() as i32 };
        [*least, *greatest.unwrap_or(&-1_000_000_000), count, line.iter().sum()]
    };
    let results = Vec::from_iter(lines.into_iter().map(of_line));
    (0..4).flat_map(|output| results.iter().map(move |result| result[output])).collect()
}

fn narrow(ctx: &Context, values: &[u32]) -> DynArray {
    ctx.array(Vec::from_iter(values.iter().map(|&x| x as u16))).unwrap().into()
}

#[test]
fn of_whole_arrays() {
    let xoring = reduction(XOR).with_cpu(0, |x: u32| x, |a, b| a ^ b, |all: u32| !all).unwrap();
    for len in [0, 1, 5, 1023, 150_001] {
        let values = words(len as u64, len, 5000);
        for ctx in all_contexts() {
            let x = narrow(ctx, &values);
            assert_eq!(read::<i32>(x.reduce_with(&surveying()).to_array()), survey([values.clone()]), "{len}");
            assert_eq!(x.reduce_with(&xoring).wait(), Ok(xor(values.clone()).into()), "{len}");
        }
    }
}

#[test]
fn along_axes() {
    for [outer, rows, inner] in
        [[1, 3, 1], [70, 3, 1], [9, 5, 3], [3, 1201, 1], [2, 37, 130], [1, 20_001, 3], [2, 0, 3]]
    {
        let values = words(1, outer * rows * inner, 5000);
        let line = |at: usize| (0..rows).map(|row| values[(at / inner * rows + row) * inner + at % inner]).collect();
        for ctx in all_contexts() {
            let x = narrow(ctx, &values).reshape([outer, rows, inner]).unwrap();
            let results = x.along([1]).keepdims().reduce_with(&surveying()).unwrap();
            assert_eq!(results.shape(), [4, outer, 1, inner]);
            assert_eq!(read::<i32>(Ok(results)), survey((0..outer * inner).map(line)), "{outer} {rows} {inner}");
        }
    }
    for ctx in both_sides() {
        let none = narrow(ctx, &[]).reshape([0, 3]).unwrap().along([1]).reduce_with(&surveying()).unwrap();
        assert_eq!((none.shape(), none.dtype()), (&[4, 0][..], DType::I32));
    }
}

#[test]
fn by_segments() {
    let values = words(2, 70_001, 5000);
    let runs = [vec![0..1, 2..4], vec![], vec![5..69_000, 0..1], vec![69_990..70_001, 1..40, 30..31]];
    let segments = Segments::from_runs(runs.clone().map(|runs| runs.into_iter().map(|run| (run, 1.0)))).unwrap();
    let lines = runs.map(|runs| runs.into_iter().flat_map(|run| values[run].to_vec()).collect());
    for ctx in all_contexts() {
        let results = narrow(ctx, &values).by_segments(&segments).reduce_with(&surveying());
        assert_eq!(read::<i32>(results), survey(lines.clone()));
        let of_nothing = narrow(ctx, &[]).by_segments(&Segments::from_offsets(&[0, 0]).unwrap());
        assert_eq!(read::<i32>(of_nothing.reduce_with(&surveying())), survey([vec![]]));
    }
}

#[test]
fn what_has_no_value_is_left_out() {
    // 0 stands for nodata, 1 for NaN, and 2 is masked. One row has nothing else.
    let mut values = words(3, 6 * 501, 8);
    values[501..1002].iter_mut().for_each(|x| *x %= 3);
    let floats = Vec::from_iter(values.iter().map(|&x| if x == 1 { f32::NAN } else { x as f32 }));
    let kept = |values: &[u32]| Vec::from_iter(values.iter().copied().filter(|&x| x > 2));
    let segments = Segments::from_offsets(&Vec::from_iter((0..=6).map(|row| row * 501))).unwrap();
    for ctx in all_contexts() {
        let x = ctx.array(&floats).unwrap();
        let mask = x.not_equal(2.0).unwrap();
        let whole = x.reduce_with(&surveying()).nodata(0).mask(&mask).skip_nan().to_array();
        assert_eq!(read::<i32>(whole), survey([kept(&values)]));
        let x = x.with_nodata(0).unwrap().with_mask(mask).unwrap();
        for rows in [x.reshape([6, 501]).unwrap().along([1]), x.by_segments(&segments)] {
            assert_eq!(read::<i32>(rows.skip_nan().reduce_with(&surveying())), survey(values.chunks(501).map(kept)));
        }
    }
}

#[test]
fn lift_sees_only_elements_that_count() {
    // A GPU would take minutes over `u32::MAX`, and Mesa would end this loop and all that follow it early.
    let slowly = "var x = 0u; for (var i = 0u; i < n; i++) { x = x * 3u + 1u; } return x;";
    let text = XOR.replace("(x: u32) -> u32 { return x;", &format!("(n: u32) -> u32 {{ {slowly}"));
    let slow = |n: u32| {
        assert!((1..20).contains(&n));
        (0..n).fold(0, |x, _| x * 3 + 1)
    };
    let r = reduction(&text).with_cpu(0, slow, |a, b| a ^ b, |all: u32| !all).unwrap();
    let mut values = Vec::from_iter(words(4, 1004, 19).iter().map(|n| n + 1));
    values[1001..].fill(u32::MAX);
    let of = |values: &[u32]| xor(values.iter().map(|&n| slow(n)));
    for ctx in all_contexts() {
        let x = ctx.array(&values).unwrap();
        let (before_the_end, total) = (x.slice(s![..1001]).unwrap(), Ok(of(&values[..1001]).into()));
        assert_eq!(before_the_end.reduce_with(&r).wait(), total);
        assert_eq!(x.flip(0).unwrap().reduce_with(&r).nodata(u32::MAX).wait(), total);
        let rows = before_the_end.reshape([143, 7]).unwrap().along([1]).reduce_with(&r);
        assert_eq!(read::<u32>(rows), Vec::from_iter(values[..1001].chunks(7).map(of)));
        // Most slots of a tile are outside so small a box, and load its last quad.
        let columns = x.slice(s![980..1001]).unwrap().reshape([7, 3]).unwrap().along([0]).reduce_with(&r);
        let column = |first| of(&Vec::from_iter(values[first..1001].iter().copied().step_by(3)));
        assert_eq!(read::<u32>(columns), [980, 981, 982].map(column));
    }
}

#[test]
fn floats_and_truth_values_in_the_largest_state() {
    let moments = "
        alias State = array<vec2f, 5>;
        fn identity() -> State { return State(); }
        fn lift(x: f32) -> State { var state = State(); state[4] = vec2(x, 1.0); return state; }
        fn merge(a: State, b: State) -> State { var state = a; state[4] += b[4]; return state; }
        fn finish(state: State) -> f32 { return state[4].x / state[4].y; }";
    let (lift, merge) = (|x: f32| [f64::from(x), 1.0], |a: [f64; 2], b: [f64; 2]| [a[0] + b[0], a[1] + b[1]]);
    let mean = reduction(moments).with_cpu([0.0; 2], lift, merge, |[sum, count]| (sum / count) as f32).unwrap();
    let parity = XOR.replace("u32", "bool").replace("0u", "false").replace('^', "!=").replace('~', "");
    let parity = reduction(&parity).with_cpu(0, |x: bool| u8::from(x), |a, b| a ^ b, |odd| odd == 1).unwrap();
    let values = words(5, 7 * 3001, 5000);
    for ctx in all_contexts() {
        let x = narrow(ctx, &values).reshape([7, 3001]).unwrap();
        let rows = read::<f32>(x.along([1]).reduce_with(&mean)).into_iter().map(f64::from);
        let whole = x.reduce_with(&mean).wait().unwrap().to_f64();
        for (found, line) in rows.zip(values.chunks(3001)).chain([(whole, &values[..])]) {
            let expected = line.iter().map(|&x| f64::from(x)).sum::<f64>() / line.len() as f64;
            assert!((found / expected - 1.0).abs() < 1e-5, "{found} is not {expected}");
        }
        let is_odd = |line: &[u32]| line.iter().filter(|&&x| x < 999).count() % 2 == 1;
        let found = x.less(999).unwrap().along([1]).reduce_with(&parity);
        assert_eq!(read::<bool>(found), Vec::from_iter(values.chunks(3001).map(is_odd)));
    }
}

#[test]
fn what_it_cannot_do_is_refused() {
    let (r, x) = (surveying(), narrow(cpu(), &[1, 2]));
    let weighted = Segments::from_runs([[(0..2, 0.5)]]).unwrap();
    for (outcome, message) in [
        (x.reduce_with(&r).wait().map(drop), "`finish` gives a vector, so take the result with `to_array`"),
        (x.reduce_with(&r).exact().to_array().map(drop), "a reduction in WGSL has no exact form"),
        (x.by_segments(&weighted).reduce_with(&r).map(drop), "a reduction in WGSL has no exact form"),
        (x.cast::<f64>().unwrap().along([0]).reduce_with(&r).map(drop), "`lift` takes float32, not float64"),
        (r.with_cpu(0, |x: u32| x, u32::max, |x| x).map(drop), "4 int32 cannot have closures of uint32 to 1 uint32"),
        (r.with_cpu([0u64; 6], |_: f32| [0; 6], |a, _| a, |_| [0; 4]).map(drop), "may have 40 bytes, not 48"),
    ] {
        let error = outcome.unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
