//! The median and the majority: a sorting network on many windows at once, one in each lane of the vectors.

use std::ops::Range;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};

use super::network::{Exchange, network};
use super::rings::{BLOCK_BYTES, Neighbours};
use super::rows::Coding;
use super::{Plan, RowFilter};
use crate::cpu::simd;
use crate::kernels::filter::pass::{Pass, Task};
use crate::numeric::{Number, with_number};
use crate::{DType, Result};

/// One place of the network, for the windows of a block.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Place([u8; BLOCK_BYTES]);

pub(super) struct Ranking<'a> {
    pass: &'a Pass,
    members: Vec<[usize; 2]>,
    /// For a block in which nothing is missing, and for any other.
    networks: [Vec<Exchange>; 2],
}

impl<'a> Ranking<'a> {
    pub(super) fn new(pass: &'a Pass, members: Vec<[usize; 2]>) -> Ranking<'a> {
        let (len, middle) = (members.len(), members.len() / 2);
        let ranks =
            if matches!(pass.task, Task::Majority) { [0..len, 0..len] } else { [middle..middle + 1, 0..middle + 1] };
        Ranking { pass, members, networks: ranks.map(|ranks| network(len, ranks)) }
    }
}

impl Plan for Ranking<'_> {
    fn coding(&self) -> Coding {
        Coding::Orders { inverted: false }
    }

    fn start(&self, columns: usize) -> Result<Box<dyn RowFilter + '_>> {
        let Pass { planes, frame, .. } = self.pass;
        Ok(Box::new(Ranks {
            plan: self,
            neighbours: Neighbours::new(planes.dtype().size(), frame.size, columns, planes.is_masked())?,
            columns,
            places: vec![Place::zeroed(); self.members.len()],
            results: vec![0; columns + BLOCK_BYTES],
        }))
    }
}

struct Ranks<'a> {
    plan: &'a Ranking<'a>,
    neighbours: Neighbours,
    columns: usize,
    places: Vec<Place>,
    results: Vec<u64>,
}

impl RowFilter for Ranks<'_> {
    fn room(&mut self, row: usize) -> (&mut [u8], &mut [u8]) {
        self.neighbours.room(row)
    }

    fn advance(&mut self, row: usize) -> Option<&[u8]> {
        let positions = self.neighbours.positions(row, &self.plan.members)?;
        let (pass, ring) = (self.plan.pass, self.neighbours.mask.each[0]);
        let (dtype, [rows, columns]) = (pass.planes.dtype(), pass.frame.size);
        let (size, lanes) = (dtype.size(), BLOCK_BYTES / dtype.size());
        let (values, mask) = (self.neighbours.values.bytes(), self.neighbours.mask.bytes());
        let lacks_values = |covered: Range<usize>| {
            let has_gap = |row: usize| mask[ring.position(row)..][covered.clone()].contains(&0);
            pass.planes.is_masked() && (0..rows).any(has_gap)
        };
        let row_lacks_values = lacks_values(0..self.columns + columns - 1);
        for first in (0..self.columns).step_by(lanes) {
            let counts = (row_lacks_values && lacks_values(first..self.columns.min(first + lanes) + columns - 1))
                .then(|| counts(positions.iter().map(|[_, position]| &mask[position + first..][..lanes])));
            let member = |index: usize| &values[(positions[index][0] + first) * size..][..BLOCK_BYTES];
            let out = &mut cast_slice_mut(&mut self.results)[first * pass.result_type().size()..];
            with_number!(dtype, T => {
                type Order = <T as Number>::Order;
                if positions.len() == 9 && counts.is_none() && !matches!(pass.task, Task::Majority) {
                    middle_of_nine::<Order>(std::array::from_fn(member), &mut self.places[4]);
                } else {
                    self.places.iter_mut().enumerate().for_each(|(index, place)| place.0.copy_from_slice(member(index)));
                    exchange_all::<Order>(&mut self.places, &self.plan.networks[usize::from(counts.is_some())]);
                }
                match pass.task {
                    Task::Majority => majorities::<T>(&self.places, counts.as_ref(), out),
                    _ => medians::<T>(&self.places, counts.as_ref(), pass, out),
                }
            });
        }
        Some(cast_slice(&self.results))
    }
}

/// The number of values in each window of a block.
type Counts = [u16; BLOCK_BYTES];

fn counts<'a>(masks: impl Iterator<Item = &'a [u8]>) -> Counts {
    let mut counts = [0; BLOCK_BYTES];
    simd(
        #[inline(always)]
        || {
            for mask in masks {
                counts.iter_mut().zip(mask).for_each(|(count, &flag)| *count += u16::from(flag));
            }
        },
    );
    counts
}

#[inline(always)]
fn orders<K: Pod>(place: &Place) -> &[K] {
    cast_slice(std::slice::from_ref(place))
}

fn exchange_all<K: Pod + Ord>(places: &mut [Place], exchanges: &[Exchange]) {
    simd(
        #[inline(always)]
        || {
            for &Exchange { lower, upper, needs } in exchanges {
                let (before, after) = places.split_at_mut(upper.into());
                let (lower, upper) = (&mut before[usize::from(lower)], &mut after[0]);
                match needs {
                    [true, false] => exchange::<K, true, false>(lower, upper),
                    [false, true] => exchange::<K, false, true>(lower, upper),
                    _ => exchange::<K, true, true>(lower, upper),
                }
            }
        },
    );
}

#[inline(always)]
fn exchange<K: Pod + Ord, const LOWER: bool, const UPPER: bool>(lower: &mut Place, upper: &mut Place) {
    let lowers: &mut [K] = cast_slice_mut(std::slice::from_mut(lower));
    let uppers: &mut [K] = cast_slice_mut(std::slice::from_mut(upper));
    for (lower, upper) in lowers.iter_mut().zip(uppers) {
        let (a, b) = (*lower, *upper);
        if LOWER {
            *lower = a.min(b);
        }
        if UPPER {
            *upper = a.max(b);
        }
    }
}

/// The commonest window fits the registers. Of three sorted triples, only three elements can be the median.
fn middle_of_nine<K: Pod + Ord>(members: [&[u8]; 9], middle: &mut Place) {
    #[inline(always)]
    fn sorted<K: Copy + Ord>(a: K, b: K, c: K) -> [K; 3] {
        [a.min(b).min(c), a.min(b).max(a.max(b).min(c)), a.max(b).max(c)]
    }
    *middle = simd(
        #[inline(always)]
        move || {
            let [a, b, c, d, e, f, g, h, i] = members.map(|member| cast_slice::<_, K>(&member[..BLOCK_BYTES]));
            let mut middle = Place::zeroed();
            for (at, out) in cast_slice_mut::<_, K>(std::slice::from_mut(&mut middle)).iter_mut().enumerate() {
                let [x, y, z] = [sorted(a[at], b[at], c[at]), sorted(d[at], e[at], f[at]), sorted(g[at], h[at], i[at])];
                *out = sorted(x[0].max(y[0]).max(z[0]), sorted(x[1], y[1], z[1])[1], x[2].min(y[2]).min(z[2]))[1];
            }
            middle
        },
    );
}

fn medians<T: Number<Order: Pod>>(sorted: &[Place], counts: Option<&Counts>, pass: &Pass, out: &mut [u8]) {
    let lanes = BLOCK_BYTES / size_of::<T>();
    let value = |rank: usize, lane: usize| T::from_order(orders(&sorted[rank])[lane]);
    let averages = matches!(pass.task, Task::Median { averages: true });
    let middle = |lane: usize| match counts.map(|counts| usize::from(counts[lane])) {
        Some(count) => value(count.saturating_sub(1) / 2, lane).to_f64().midpoint(value(count / 2, lane).to_f64()),
        None => value(sorted.len() / 2, lane).to_f64(),
    };
    simd(
        #[inline(always)]
        || match counts {
            None if !averages || T::DTYPE.is_float() => {
                let pairs =
                    cast_slice_mut::<_, T>(&mut out[..BLOCK_BYTES]).iter_mut().zip(orders(&sorted[sorted.len() / 2]));
                pairs.for_each(|(out, &order)| *out = T::from_order(order));
            }
            Some(counts) if !averages => {
                let out = cast_slice_mut::<_, T>(&mut out[..BLOCK_BYTES]);
                (0..lanes).for_each(|lane| out[lane] = value(usize::from(counts[lane]) / 2, lane));
            }
            _ if T::DTYPE == DType::F64 => {
                let out = cast_slice_mut::<_, f64>(&mut out[..8 * lanes]);
                (0..lanes).for_each(|lane| out[lane] = middle(lane));
            }
            _ => {
                let out = cast_slice_mut::<_, f32>(&mut out[..4 * lanes]);
                (0..lanes).for_each(|lane| out[lane] = middle(lane) as f32);
            }
        },
    );
}

/// The value of the first longest run in each lane.
fn majorities<T: Number<Order: Pod>>(sorted: &[Place], counts: Option<&Counts>, out: &mut [u8]) {
    simd(
        #[inline(always)]
        move || {
            let (counts, lanes) = (counts.copied().unwrap_or([u16::MAX; BLOCK_BYTES]), BLOCK_BYTES / size_of::<T>());
            let (mut runs, mut longest, mut best) = ([1u16; BLOCK_BYTES], [1u16; BLOCK_BYTES], sorted[0]);
            let best: &mut [T::Order] = cast_slice_mut(std::slice::from_mut(&mut best));
            for (rank, pair) in (1u16..).zip(sorted.windows(2)) {
                let (earlier, later) = (orders::<T::Order>(&pair[0]), orders::<T::Order>(&pair[1]));
                for lane in 0..lanes {
                    let (value, so_far) = (later[lane], best[lane]);
                    let run = 1 + runs[lane] * u16::from((earlier[lane] == value) & (rank < counts[lane]));
                    // The values ascend, so this takes the later one without a branch.
                    best[lane] = so_far.max(if run > longest[lane] { value } else { T::FIRST });
                    (runs[lane], longest[lane]) = (run, longest[lane].max(run));
                }
            }
            cast_slice_mut(&mut out[..BLOCK_BYTES])
                .iter_mut()
                .zip(best)
                .for_each(|(out, best)| *out = T::from_order(*best));
        },
    );
}
