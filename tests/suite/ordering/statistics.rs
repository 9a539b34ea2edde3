//! Order statistics along axes and by segments.

use num_rational::BigRational;
use num_traits::{ToPrimitive, Zero};
use rand::Rng;
use treefold::DType::{self, *};
use treefold::{Bins, DynArray, Error, QuantileMethod, Result, Segments, Wait};

use super::plain::{Draw, Plain, TYPES, bits_of, compare, value};
use crate::support::{all_contexts, both_sides, cpu, rng};

const PROBABILITIES: [f64; 6] = [0.9, 0.0, 0.1, 0.5, 1.0, 0.25];
const EDGES: [f64; 6] = [-1.0, 0.0, 2.5, 2.5, 40.0, 99.0];

/// The bits and the weight of each value of a group, in ascending order.
struct Group(DType, Vec<(u64, f64)>);

impl Group {
    fn new(x: &Plain, members: impl IntoIterator<Item = (usize, f64)>) -> Group {
        let cells = members.into_iter().filter_map(|(at, weight)| Some((x.cells[at]?, weight)));
        let mut values = Vec::from_iter(cells.filter(|&(bits, weight)| weight > 0.0 && !value(x.dtype, bits).is_nan()));
        values.sort_by(|a, b| compare(x.dtype, Some(a.0), Some(b.0), false));
        Group(x.dtype, values)
    }

    fn at(&self, rank: usize) -> f64 {
        self.1.get(rank).map_or(f64::NAN, |pair| value(self.0, pair.0) + 0.0)
    }

    /// NumPy's `linear`, where the two values are finite and so is their distance.
    fn linear(&self, probability: f64) -> Option<f64> {
        let index = (self.1.len().max(1) - 1) as f64 * probability;
        let (low, high, share) = (self.at(index as usize), self.at(index.ceil() as usize), index.fract());
        let span = high - low;
        (span.is_finite() || self.1.is_empty()).then_some(if share < 0.5 {
            low + span * share
        } else {
            high - span * (1.0 - share)
        })
    }

    /// The first value at which the share of the weight satisfies `reaches`, or else the last.
    fn first(&self, reaches: impl Fn(f64) -> bool) -> f64 {
        let whole = total(&self.1);
        let rank = (0..self.1.len()).find(|&rank| reaches(total(&self.1[..=rank]) / whole));
        self.at(rank.unwrap_or(self.1.len().max(1) - 1))
    }

    fn median(&self) -> f64 {
        self.first(|share| share >= 0.5).midpoint(self.first(|share| share > 0.5))
    }

    fn mode(&self) -> (f64, f64) {
        let runs = self.1.chunk_by(|a, b| compare(self.0, Some(a.0), Some(b.0), false).is_eq());
        runs.fold(
            (f64::NAN, 0.0),
            |best, run| if total(run) > best.1 { (value(self.0, run[0].0) + 0.0, total(run)) } else { best },
        )
    }

    fn histogram(&self) -> Vec<f64> {
        let holds = |bin: usize, x: f64| EDGES[bin] <= x && (x < EDGES[bin + 1] || (bin == 4 && x == EDGES[5]));
        (0..5)
            .map(|bin| total(&Vec::from_iter(self.1.iter().copied().filter(|pair| holds(bin, value(self.0, pair.0))))))
            .collect()
    }
}

fn total(values: &[(u64, f64)]) -> f64 {
    if values.iter().all(|pair| pair.1 == 1.0) {
        return values.len() as f64;
    }
    values
        .iter()
        .fold(BigRational::zero(), |sum, pair| sum + BigRational::from_float(pair.1).unwrap())
        .to_f64()
        .unwrap()
}

fn floats(array: &DynArray) -> Result<Vec<f64>> {
    array.cast::<f64>()?.filled(f64::NAN)?.to_vec().wait()
}

#[track_caller]
fn check(found: &DynArray, expected: impl IntoIterator<Item = Option<f64>>, case: impl std::fmt::Debug) -> Result<()> {
    let (dtype, found, expected) = (found.dtype(), floats(found)?, Vec::from_iter(expected));
    assert_eq!(found.len(), expected.len(), "{case:?}");
    for (at, (found, expected)) in found.into_iter().zip(expected).enumerate() {
        let Some(expected) = expected.map(|it| if dtype.is_float() { value(dtype, bits_of(dtype, it)) } else { it })
        else {
            continue;
        };
        assert!(
            found.to_bits() == expected.to_bits() || (found.is_nan() && expected.is_nan()),
            "{case:?}, {at}: {found} for {expected}"
        );
    }
    Ok(())
}

macro_rules! check_all {
    ($along:expr, $groups:expr, $is_weighted:expr, $case:expr) => {{
        let (along, groups, case) = ($along, $groups, $case);
        let quantile =
            |group: &Group, q: f64| if $is_weighted { Some(group.first(|share| share >= q)) } else { group.linear(q) };
        let quantiles = PROBABILITIES.iter().flat_map(|&q| groups.iter().map(move |group| quantile(group, q)));
        check(&along.quantiles(&PROBABILITIES)?, quantiles, ("quantiles", case))?;
        check(&along.median()?, groups.iter().map(|group| Some(group.median())), ("median", case))?;
        let (modes, amounts) = along.mode()?;
        check(&modes, groups.iter().map(|group| Some(group.mode().0)), ("mode", case))?;
        check(&amounts, groups.iter().map(|group| Some(group.mode().1)), ("amount", case))?;
        let bins = groups.iter().flat_map(Group::histogram).map(Some);
        check(&along.histogram(Bins::edges(EDGES))?.0, bins, ("histogram", case))?;
    }};
}

fn lines_of(x: &Plain, axis: usize, weight: impl Fn(usize) -> f64) -> Vec<Group> {
    Plain::lines(&x.shape, axis)
        .into_iter()
        .map(|line| Group::new(x, line.into_iter().map(|at| (at, weight(at)))))
        .collect()
}

#[test]
fn lines_of_every_type_have_their_order_statistics() -> Result<()> {
    let mut rng = rng(1);
    for (dtype, draw) in TYPES.into_iter().zip([Draw::Masked, Draw::Ties, Draw::Small].into_iter().cycle()) {
        let (x, axis) = (Plain::random(&mut rng, dtype, &[12, 3, 25], draw), rng.random_range(0..3));
        for ctx in both_sides() {
            check_all!(x.on(ctx)?.along([axis as isize]), lines_of(&x, axis, |_| 1.0), false, (ctx, dtype, axis));
        }
    }
    Ok(())
}

#[test]
fn long_many_and_empty_lines_have_theirs() -> Result<()> {
    let mut rng = rng(2);
    for (shape, axis) in [([2, 20_001], 1), ([36, 1500], 0), ([4, 0], 1), ([4, 0], 0)] {
        let x = Plain::random(&mut rng, F32, &shape, Draw::Bits);
        for ctx in all_contexts() {
            check_all!(x.on(ctx)?.along([axis as isize]), lines_of(&x, axis, |_| 1.0), false, (ctx, shape));
        }
    }
    let x = cpu().range(0, 24, 1)?.reshape([2, 3, 4])?.along([0, 2]).keepdims();
    assert_eq!((x.median()?.shape(), x.quantiles(&[0.1, 0.2])?.shape()), (&[1, 3, 1][..], &[2, 1, 3, 1][..]));
    assert_eq!(x.median()?.to_vec().wait()?, [7.5, 11.5, 15.5]);
    let (counts, edges) = x.histogram(2)?;
    assert_eq!((floats(&counts)?, edges.to_vec().wait()?), (vec![4.0; 6], vec![0.0, 11.5, 23.0]));
    assert!(matches!(x.quantiles(&[1.5]), Err(Error::Argument(_))));
    Ok(())
}

#[test]
fn more_lines_than_a_slab_holds_are_joined_in_order() -> Result<()> {
    let rows = (1 << 23) / 3 + 1001;
    let x = cpu().range(0, 3 * rows, 1)?.reshape([3, rows as usize])?;
    assert!(x.median_axis(0)?.to_vec().wait()?.into_iter().eq((rows..2 * rows).map(f64::from)));
    Ok(())
}

#[test]
fn every_method_gives_a_line_what_it_gives_the_whole() -> Result<()> {
    let x = Plain::random(&mut rng(3), F64, &[4, 20], Draw::Small);
    for (ctx, &method) in
        both_sides().into_iter().flat_map(|ctx| QuantileMethod::ALL.iter().map(move |method| (ctx, method)))
    {
        let found = x.on(ctx)?.along([1]).nodata_range(0, 30).quantiles_by(&PROBABILITIES, method)?.transpose()?;
        let row = |row: isize| {
            x.on(cpu())?.slice(treefold::s![row])?.quantiles(&PROBABILITIES).method(method).nodata_range(0, 30).wait()
        };
        assert_eq!(floats(&found)?, (0..4).map(row).collect::<Result<Vec<_>>>()?.concat(), "{method:?} on {ctx:?}");
    }
    Ok(())
}

#[test]
fn weights_add_up_exactly() -> Result<()> {
    let mut rng = rng(4);
    for (dtype, draw, scale) in [(F32, Draw::Small, 1.0), (U8, Draw::Masked, 1e290), (F64, Draw::Ties, 1e-312)] {
        let x = Plain::random(&mut rng, dtype, &[30, 4], draw);
        let mut weight = || rng.random::<f64>() * [0.0, 1.0, 1.0, 1e-9, 1e9][rng.random_range(0..5)] * scale;
        let weights: Vec<f64> = x.cells.iter().map(|_| weight()).collect();
        for ctx in both_sides() {
            let along = x.on(ctx)?.along([0]).weighted(ctx.array(&weights)?.reshape([30, 4])?);
            check_all!(along, lines_of(&x, 0, |at| weights[at]), true, (ctx, dtype));
        }
    }
    for ctx in both_sides() {
        // Equal weights give NumPy's ranks at a tenth, and the usual median.
        let along = ctx.range(0, 20, 1)?.reshape([10, 2])?.along([0]);
        let equal = along.clone().weighted(ctx.full([10], 3u8)?);
        assert_eq!(equal.quantiles(&[0.1, 0.3])?.to_vec().wait()?, [0.0, 1.0, 4.0, 5.0]);
        assert_eq!(equal.median()?.to_vec().wait()?, [9.0, 10.0]);
        assert!(matches!(equal.quantiles_by(&[0.5], QuantileMethod::Linear), Err(Error::Argument(_))));
        assert!(matches!(along.clone().weighted(ctx.full([3], 1.0f32)?).median(), Err(Error::Shape(_))));
        for wrong in [-1.0, f32::NAN, f32::INFINITY] {
            let found = along.clone().weighted(ctx.array(&[1.0, wrong])?).median().and_then(|it| it.to_vec().wait());
            assert_eq!(found, Err(Error::Argument("a weight is negative, infinite or NaN".into())));
        }
        // One that is too light to add anything is still there.
        let light = ctx.array(&[1, 2])?.along([0]).weighted(ctx.array(&[1e-200, 1.0])?);
        assert_eq!(light.quantiles(&[0.0, 1e-9])?.to_vec().wait()?, [1.0, 2.0]);
    }
    Ok(())
}

#[test]
fn segments_have_their_order_statistics_with_any_weights() -> Result<()> {
    let mut rng = rng(5);
    for (dtype, draw, count, is_weighted) in
        [(F32, Draw::Ties, 300, false), (I16, Draw::Masked, 9, false), (I64, Draw::Small, 9, true)]
    {
        let x = Plain::random(&mut rng, dtype, &[20_000], draw);
        let mut run = |_| {
            let start = rng.random_range(0..19_000);
            (start..start + rng.random_range(0..20), if is_weighted { rng.random() } else { 1.0 })
        };
        let runs: Vec<Vec<_>> = (0..count).map(|segment| (0..segment % 4).map(&mut run).collect()).collect();
        let groups = |factor: &dyn Fn(usize) -> f64| {
            let members = |runs: &[(std::ops::Range<usize>, f64)]| {
                Vec::from_iter(
                    runs.iter().flat_map(|(range, weight)| range.clone().map(move |at| (at, weight * factor(at)))),
                )
            };
            Vec::from_iter(runs.iter().map(|runs| Group::new(&x, members(runs))))
        };
        for ctx in both_sides() {
            let along = x.on(ctx)?.by_segments(&Segments::from_runs(runs.clone())?);
            check_all!(&along, groups(&|_| 1.0), is_weighted, (ctx, dtype));
            let factors = ctx.array(Vec::from_iter((0..20_000).map(|at| (at % 7) as f32)))?;
            check_all!(along.weighted(factors), groups(&|at| (at % 7) as f64), true, (ctx, dtype, "both"));
        }
    }
    for ctx in both_sides() {
        let x = ctx.array(&[1u8, 2])?;
        assert_eq!(x.by_segments(&Segments::from_offsets(&[])?).quantiles(&[0.5])?.shape(), [1, 0]);
        let empty = x.by_segments(&Segments::from_offsets(&[1, 1, 1])?);
        assert!(empty.median()?.to_vec().wait()?.iter().all(|median| median.is_nan()));
        assert_eq!(empty.mode()?.0.has_value()?.to_vec().wait()?, [false; 2]);
    }
    Ok(())
}

#[test]
fn a_gpu_sends_the_host_no_values_to_sort() -> Result<()> {
    let ctx = crate::support::request(treefold::Device::Gpu).wait()?;
    let mut values: Vec<u32> = crate::support::random_bits(&mut rng(6), 600_001);
    (values[9], values[77]) = (values[20_000], values[20_000]);
    let mut sorted = values[..30_001].to_vec();
    let few = ctx.array(&sorted)?;
    sorted.sort_unstable();
    assert_eq!(few.median().wait()?, f64::from(sorted[15_000]));
    assert!(ctx.counters().bytes_downloaded < 1000);
    // The first pass of a mode still reads its table of counts.
    let mode = ctx.array(&values)?.mode().wait()?;
    assert_eq!((mode.value(), mode.count()), (values[9].into(), 3));
    assert!(ctx.counters().bytes_downloaded < 600_000, "{:?}", ctx.counters());
    Ok(())
}
