//! Sampling on the CPU. Taps and weights are found for many points at once, and serve all planes of a batch.

use std::ops::Range;

use super::{FAR, MAX_TAPS, Plan};
use crate::cpu::{CHUNK, Cpu, split, vectorised};
use crate::exec::{CpuSource, Source};
use crate::kernels::resample::Resampling;
use crate::kernels::resample::real::Real;
use crate::kernels::resample::stencil::Stencil;
use crate::{DynArray, Edge, Result};

/// Points that go through the vector units together.
const POINTS: usize = 64;
/// The operations of one task.
const TASK: usize = 1 << 20;
/// The operations that find one position.
pub(super) const LOCATING: u64 = 16;

/// For each point and plane.
pub(super) fn operations(plan: &Plan) -> u64 {
    let [rows, columns] = plan.taps();
    (24 + rows * (columns + 8)) as u64
}

/// Calls `visit` with some points at a time: their indices from the start of `range`, and their coordinates. `foresee`
/// gets the rows and columns of many points before that.
#[inline(always)]
fn for_points(
    source: &CpuSource<'_>,
    range: Range<usize>,
    foresee: impl Fn(&[f64], &[f64]),
    mut visit: impl FnMut(Range<usize>, &[[f64; POINTS]; 2]),
) {
    let (mut reader, mut coordinates) = (source.reader(range.clone()), [[0.0; POINTS]; 2]);
    while let Some(block) = reader.advance() {
        foresee(reader.values(0), reader.values(1));
        for part in split(0..block.len(), POINTS) {
            for (axis, coordinates) in coordinates.iter_mut().enumerate() {
                coordinates[..part.len()].copy_from_slice(&reader.values(axis)[part.clone()]);
            }
            let start = block.start - range.start;
            visit(start + part.start..start + part.end, &coordinates);
        }
    }
}

/// Loads the outermost rows of taps at some of the points. No prefetcher follows a slanted line of points, and only in a
/// loop as short as this do their cache misses overlap.
fn touch<R: Real>(plan: &Plan, plane: &[R], rows: &[f64], columns: &[f64]) {
    let (reach, mut bits) = (plan.stencils[0].radius(), 0);
    for (row, column) in rows.chunks(8).zip(columns.chunks(8)) {
        for row in [row[0] - reach + 1.0, row[0] + reach] {
            let position = (row as i32 as usize).wrapping_mul(plan.extents[1]).wrapping_add(column[0] as i32 as usize);
            bits ^= plane.get(position).map_or(0, |element| element.bits());
        }
    }
    std::hint::black_box(bits);
}

/// A whole number as an integer, without the saturation of `as`, which vector units lack.
#[inline(always)]
fn integer(whole: f64) -> i32 {
    (whole + 1.5 / f64::EPSILON).to_bits() as i32
}

/// A coordinate that means nothing becomes one that is far outside.
#[inline(always)]
fn bounded(coordinate: f64) -> f64 {
    if coordinate.abs() < FAR { coordinate } else { -FAR }
}

/// The taps of some points along one axis.
struct Taps<R> {
    firsts: [i32; POINTS],
    /// For each tap, its weight at each point.
    weights: Vec<[R; POINTS]>,
    totals: [R; POINTS],
}

impl<R: Real> Taps<R> {
    fn new(count: usize) -> Taps<R> {
        Taps { firsts: [0; POINTS], weights: vec![[R::of(0.0); POINTS]; count], totals: [R::of(0.0); POINTS] }
    }

    #[inline(always)]
    fn find(&mut self, stencil: Stencil, coordinates: &[f64; POINTS]) {
        let (radius, mut distances) = (stencil.radius(), [R::of(0.0); POINTS]);
        for point in 0..POINTS {
            let coordinate = bounded(coordinates[point]);
            let first = (coordinate - radius).floor() + 1.0;
            (self.firsts[point], distances[point]) = (integer(first), R::of(first - coordinate));
        }
        self.totals = [R::of(0.0); POINTS];
        let negligible = R::of(stencil.negligible::<R>());
        for (weights, tap) in self.weights.iter_mut().zip(0..) {
            let steps = R::of(f64::from(tap));
            (0..POINTS).for_each(|point| weights[point] = distances[point] + steps);
            stencil.weigh(weights);
            weights.iter_mut().for_each(|weight| *weight = weight.unless(weight.magnitude() <= negligible));
            (0..POINTS).for_each(|point| self.totals[point] += weights[point]);
        }
    }

    /// The weights of those taps of a point that lie on an axis of this length.
    fn total_within(&self, point: usize, len: usize) -> R {
        let taps = self.weights.iter().zip(self.firsts[point] as isize..);
        taps.filter(|tap| (0..len as isize).contains(&tap.1)).fold(R::of(0.0), |total, tap| total + tap.0[point])
    }
}

/// `inputs` are the rows, the columns, the numbers of the planes and their elements.
pub(super) async fn weigh<R: Real>(cpu: &Cpu, plan: &Plan, inputs: &[DynArray], out: &mut [u8]) -> Result<()> {
    let (source, table) = (Source::new(&[&inputs[0], &inputs[1]], None)?, inputs[3].stored()?);
    let source = source.on_cpu()?;
    let elements: &[R] = bytemuck::cast_slice(
        &table.storage.host()?[table.layout.span().start * size_of::<R>()..][..inputs[3].len() * size_of::<R>()],
    );
    let (points, operations) = (source.len(), operations(plan) as usize);
    let planes = (TASK / operations / points.min(16 * POINTS)).clamp(1, elements.len() / plan.plane());
    let strip = (TASK / operations / planes).next_multiple_of(POINTS).clamp(POINTS, CHUNK).min(points);
    let work = |(elements, range, mut outs): (&[R], Range<usize>, Vec<&mut [R]>)| {
        let mut taps = plan.taps().map(Taps::<R>::new);
        let foresee = |rows: &[f64], columns: &[f64]| {
            elements.chunks(plan.plane()).for_each(|plane| touch(plan, plane, rows, columns));
        };
        for_points(&source, range, foresee, |points, coordinates| {
            vectorised!(R, {
                taps[0].find(plan.stencils[0], &coordinates[0]);
                taps[1].find(plan.stencils[1], &coordinates[1]);
                for (plane, out) in elements.chunks(plan.plane()).zip(&mut outs) {
                    out[points.clone()]
                        .copy_from_slice(&values_at(plan, plane, &taps, coordinates, points.len())[..points.len()]);
                }
            })
        });
    };
    let groups = elements.chunks(planes * plan.plane()).zip(bytemuck::cast_slice_mut(out).chunks_mut(planes * points));
    let mut tasks = Vec::new();
    for (elements, out) in groups {
        let mut strips = Vec::from_iter(out.chunks_mut(points).map(|out| out.chunks_mut(strip)));
        for range in split(0..points, strip) {
            tasks.push((elements, range, Vec::from_iter(strips.iter_mut().flat_map(Iterator::next))));
        }
    }
    cpu.run(tasks.into_iter(), source.operations_on(strip) + (planes * strip * operations) as u64, &work, drop).await;
    Ok(())
}

/// The values at the first `count` points.
#[inline(always)]
fn values_at<R: Real>(
    plan: &Plan,
    plane: &[R],
    taps: &[Taps<R>; 2],
    coordinates: &[[f64; POINTS]; 2],
    count: usize,
) -> [R; POINTS] {
    let wholes: [R; POINTS] = std::array::from_fn(|point| taps[0].totals[point] * taps[1].totals[point]);
    let (mut values, mut shares) = ([R::of(f64::NAN); POINTS], wholes);
    match plan.reads_missing {
        true => inner_sums::<R, true>(plan, plane, taps, &mut values[..count], &mut shares),
        false => inner_sums::<R, false>(plan, plane, taps, &mut values[..count], &mut shares),
    }
    // Whatever needs care has given NaN: an edge, and an element that is not finite but has no weight.
    let needs_care: [bool; POINTS] = std::array::from_fn(|point| values[point].is_nan());
    (0..POINTS).for_each(|point| values[point] = finished(plan, values[point], shares[point], wholes[point]));
    if needs_care.iter().fold(false, |any, &it| any | it) {
        mend(plan, plane, taps, coordinates, &needs_care[..count], &mut values);
    }
    values
}

/// The value of a point from its sum, the weights of the elements that have a value, and those of all.
#[inline(always)]
fn finished<R: Real>(plan: &Plan, sum: R, share: R, whole: R) -> R {
    let value = sum / if plan.method() == Resampling::Sum { R::of(1.0) } else { share };
    if share > R::of(plan.method().least_share()) * whole { value } else { plan.nothing() }
}

/// The sums of the points whose taps are all in the plane, and if it is `MASKED` their shares.
#[inline(always)]
fn inner_sums<R: Real, const MASKED: bool>(
    plan: &Plan,
    plane: &[R],
    taps: &[Taps<R>; 2],
    sums: &mut [R],
    shares: &mut [R; POINTS],
) {
    match [taps[0].weights.len(), taps[1].weights.len()] {
        [2, 2] => sums_in_lanes::<R, MASKED, 2>(plan, plane, taps, [2, 2], sums, shares),
        [4, 4] => sums_in_lanes::<R, MASKED, 4>(plan, plane, taps, [4, 4], sums, shares),
        [6, 6] => sums_in_lanes::<R, MASKED, 8>(plan, plane, taps, [6, 6], sums, shares),
        counts @ [_, ..=4] => sums_in_lanes::<R, MASKED, 4>(plan, plane, taps, counts, sums, shares),
        counts => sums_in_lanes::<R, MASKED, 8>(plan, plane, taps, counts, sums, shares),
    }
}

/// `counts` are those of the taps, and constant for the usual ones.
#[inline(always)]
fn sums_in_lanes<R: Real, const MASKED: bool, const LANES: usize>(
    plan: &Plan,
    plane: &[R],
    [down, across]: &[Taps<R>; 2],
    counts: [usize; 2],
    sums: &mut [R],
    shares: &mut [R; POINTS],
) {
    let ([height, width], chunks, zero) = (plan.extents, counts[1].div_ceil(LANES), R::of(-0.0));
    let (row_weights, column_weights) = (&down.weights[..counts[0]], &across.weights[..counts[1]]);
    // The lanes past the last tap are loaded too, and then left out.
    let reach = (counts[0] - 1) * width + chunks * LANES;
    let ends = [(height + 1).saturating_sub(counts[0]), (width + 1).saturating_sub(counts[1])];
    for (point, out) in (0..POINTS).zip(sums) {
        let (row, column) = (down.firsts[point] as u32 as usize, across.firsts[point] as u32 as usize);
        if row >= ends[0] || column >= ends[1] {
            continue;
        }
        let Some(block) = plane[row * width + column..].get(..reach) else { continue };
        let (mut sum, mut share) = (zero, zero);
        for chunk in 0..chunks {
            let (mut column_sums, mut column_shares) = ([zero; LANES], [zero; LANES]);
            for (tap, weights) in row_weights.iter().enumerate() {
                let (weight, values) = (weights[point], &block[tap * width + chunk * LANES..][..LANES]);
                for lane in 0..LANES {
                    let is_missing = MASKED && values[lane].is_missing();
                    column_sums[lane] += weight * values[lane].unless(is_missing);
                    column_shares[lane] += weight.unless(is_missing);
                }
            }
            for (lane, weights) in (0..LANES).zip(&column_weights[chunk * LANES..]) {
                sum += weights[point] * column_sums[lane];
                share += weights[point] * column_shares[lane];
            }
        }
        *out = sum;
        if MASKED {
            shares[point] = share;
        }
    }
}

/// Computes the `wanted` values again, tap by tap.
fn mend<R: Real>(
    plan: &Plan,
    plane: &[R],
    taps: &[Taps<R>; 2],
    coordinates: &[[f64; POINTS]; 2],
    wanted: &[bool],
    values: &mut [R],
) {
    let ([height, width], [down, across], zero) = (plan.extents, taps, R::of(0.0));
    let edge = plan.outside.edge.unwrap_or(Edge::Constant);
    let (fill, has_fill) = (R::of(plan.outside.fill.to_f64()), plan.outside.edge.is_some());
    let bounds =
        plan.extents.map(|len| if plan.ends_at_border() { -0.5..len as f64 - 0.5 } else { (-FAR).next_up()..FAR });
    let mut columns = [(None, zero); MAX_TAPS];
    let columns = &mut columns[..across.weights.len()];
    for (point, value) in values[..wanted.len()].iter_mut().enumerate().filter(|(point, _)| wanted[*point]) {
        *value = plan.nothing();
        if !bounds[0].contains(&coordinates[0][point]) || !bounds[1].contains(&coordinates[1][point]) {
            continue;
        }
        for ((column, weights), index) in columns.iter_mut().zip(&across.weights).zip(across.firsts[point] as isize..) {
            *column = (edge.fold(index, width), weights[point]);
        }
        let (mut sum, mut share) = (zero, zero);
        for (weights, index) in down.weights.iter().zip(down.firsts[point] as isize..).filter(|it| it.0[point] != zero)
        {
            let row = edge.fold(index, height).map_or(&[][..], |row| &plane[row * width..][..width]);
            let (mut row_sum, mut row_share) = (zero, zero);
            for &(column, weight) in &*columns {
                let (term, counts) = match column.and_then(|column| row.get(column)) {
                    Some(&element) => (element, !(plan.reads_missing && element.is_missing())),
                    None => (fill, has_fill),
                };
                if counts && weight != zero {
                    row_sum += weight * term;
                    row_share += weight;
                }
            }
            sum += weights[point] * row_sum;
            share += weights[point] * row_share;
        }
        let [rows, columns] = [(down, height), (across, width)].map(|(taps, len)| match has_fill {
            true => taps.totals[point],
            false => taps.total_within(point, len),
        });
        *value = finished(plan, sum, share, rows * columns);
    }
}

/// The first and the last index within `reach` of each point, as `taps_of` in `resample/points.wgsl` finds them.
#[inline(always)]
fn ends(coordinates: &[f64; POINTS], reach: u64) -> [[i32; POINTS]; 2] {
    const UNITS: f64 = (1u64 << 32) as f64;
    let (reach, mut ends) = (reach as f64 / UNITS, [[0; POINTS]; 2]);
    for point in 0..POINTS {
        let coordinate = bounded(coordinates[point]);
        let whole = coordinate.floor();
        let fraction = (coordinate * UNITS).floor() / UNITS - whole;
        let last = if coordinate == -FAR { -FAR - MAX_TAPS as f64 } else { whole + (fraction + reach).floor() };
        (ends[0][point], ends[1][point]) = (integer(whole + (fraction - reach).floor() + 1.0), integer(last));
    }
    ends
}

/// Writes the position of each voter of each point. `inputs` start with the rows and the columns.
pub(super) async fn locate(cpu: &Cpu, plan: &Plan, inputs: &[DynArray], out: &mut [u8]) -> Result<()> {
    let source = Source::new(&[&inputs[0], &inputs[1]], None)?;
    let (source, [rows, columns]) = (source.on_cpu()?, plan.taps());
    let (for_each_point, strip) = (out.len() / source.len(), (CHUNK / (rows * columns)).next_multiple_of(POINTS));
    let work = |(range, out): (Range<usize>, &mut [u8])| {
        for_points(
            &source,
            range,
            |_, _| (),
            |points, coordinates| {
                let out = &mut out[points.start * for_each_point..points.end * for_each_point];
                let reaches = plan.reaches();
                let ends = vectorised!(f64, [ends(&coordinates[0], reaches[0]), ends(&coordinates[1], reaches[1])]);
                match for_each_point == 4 * rows * columns {
                    true => positions(plan, &ends, bytemuck::cast_slice_mut(out), |position| position as u32),
                    false => positions(plan, &ends, bytemuck::cast_slice_mut(out), |position| position),
                }
            },
        );
    };
    let operations = source.operations_on(strip) + (strip.min(source.len()) * rows * columns) as u64 * LOCATING;
    cpu.run(split(0..source.len(), strip).zip(out.chunks_mut(strip * for_each_point)), operations, &work, drop).await;
    Ok(())
}

fn positions<P>(plan: &Plan, [down, across]: &[[[i32; POINTS]; 2]; 2], out: &mut [P], narrowed: impl Fn(u64) -> P) {
    let ([height, width], [rows, columns], [nowhere, beyond]) = (plan.extents, plan.taps(), plan.stand_ins());
    let (edge, outside) = plan.outside.edge.map_or((Edge::Constant, nowhere), |edge| (edge, beyond));
    let position = |point: usize, steps: [usize; 2]| {
        let (row, column) = (down[0][point] + steps[0] as i32, across[0][point] + steps[1] as i32);
        narrowed(match (edge.fold(row as isize, height), edge.fold(column as isize, width)) {
            _ if row > down[1][point] || column > across[1][point] => nowhere,
            (Some(row), Some(column)) => (row * width + column) as u64,
            _ => outside,
        })
    };
    let is_within =
        |firsts: &[i32; POINTS], len: usize| firsts.iter().fold(true, |all, &it| all & ((it as u32) < len as u32));
    if rows * columns == 1 && is_within(&down[0], height) && is_within(&across[0], width) {
        let points = out.iter_mut().zip(&down[0]).zip(&across[0]);
        return points.for_each(|((out, &row), &column)| {
            *out = narrowed(u64::from(row as u32) * width as u64 + u64::from(column as u32))
        });
    }
    for (point, out) in out.chunks_mut(rows * columns).enumerate() {
        for (row, out) in out.chunks_mut(columns).enumerate() {
            out.iter_mut().enumerate().for_each(|(column, out)| *out = position(point, [row, column]));
        }
    }
}
