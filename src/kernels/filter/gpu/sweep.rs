//! One sweep over planes, cut into regions whose results and halos fit a dispatch.

use std::ops::Range;

use super::shader::{FilterTiles, Method, Weighing};
use super::tile::{Tile, TileWindow};
use super::{Output, scratch_of};
use crate::context::Side;
use crate::exec::{ByCoordinates, GpuSource, Region, Source, Target, cut, scratch_copy};
use crate::gpu::{Binding, Gpu, Launch, WORK_PER_BYTE};
use crate::kernels::filter::pad::write_extended;
use crate::kernels::filter::pass::{Pass, Taps, Task};
use crate::kernels::reduce::Operator;
use crate::kernels::reduce::gpu::Passes;
use crate::{DynArray, Result};

/// From this length on, folding a window's blocks saves more than its two further barriers cost.
const MIN_IN_BLOCKS: u64 = 40;
/// Of an axis that a shader folds.
const MAX_EXTENT: usize = 1 << 29;

/// `Params` of `shaders/filter/tile.wgsl`.
#[derive(Clone, Copy, bytemuck::NoUninit)]
#[repr(C)]
struct Params {
    input: [u32; 2],
    output: [u32; 2],
    start: [i32; 2],
    tiles: [u32; 2],
    fill: [u32; 2],
    has_fill: u32,
    parameter: u32,
}

struct Regions<'a> {
    gpu: &'a Gpu,
    pass: &'a Pass,
    operator: Option<Operator>,
    sink: GpuSource<'a>,
    weights: Option<DynArray>,
}

/// The window of the pass fits a tile, its taps are not separable, and there are bindings for all that it reads.
pub(super) async fn run(gpu: &Gpu, pass: &Pass, Output { sink, buffer, view }: Output<'_>) -> Result<()> {
    let operator = match &pass.task {
        Task::Fold(fold) => Some(fold.operator(&pass.planes)?),
        Task::Reduce(operator) => Some(operator.clone()),
        Task::Median { .. } | Task::Majority => None,
    };
    let is_dense =
        |array: &DynArray| array.stored().is_ok_and(|input| input.layout.is_row_major() && input.layout.offset == 0);
    let weights = match pass.taps.arrays() {
        [array] if !is_dense(array) => Some(scratch_copy(Side::Gpu, array).await?),
        arrays => arrays.first().cloned(),
    };
    let sink = GpuSource::new(gpu, sink.program()?, Some((buffer, sink.dtype(), view)))?;
    let regions = Regions { gpu, pass, operator, sink, weights };
    for region in Vec::from_iter(cut(&view.shape, |region| regions.axis_to_cut(region))) {
        let (planes, start) = match regions.viewed_input(&region) {
            Some(viewed) => viewed,
            None => (regions.copied_input(&region).await?, [0, 0]),
        };
        regions.dispatch(&region, &planes, start)?;
    }
    Ok(())
}

fn source_of(planes: &DynArray) -> Result<Source> {
    Source::new(&[&planes.unmasked()], planes.joint_mask()?.as_ref())
}

fn results_of(region: &Region) -> [usize; 2] {
    [region.0[1].len(), region.0[2].len()]
}

impl Regions<'_> {
    fn window(&self, region: &Region) -> TileWindow {
        let lead = (self.pass.frame.start[1] + region.0[2].start as isize).rem_euclid(4) as usize;
        TileWindow { size: self.pass.frame.size, lead }
    }

    fn tile(&self, region: &Region) -> Tile {
        Tile::best(self.pass, self.window(region), results_of(region), self.gpu.caps.workgroup_size as usize)
    }

    fn work(&self, region: &Region) -> u64 {
        region.len() as u64 * (4 * self.pass.operations() + 2 * self.pass.planes.dtype().size() as u64 * WORK_PER_BYTE)
    }

    /// The rows and columns that a region's windows cover, from the start of a quad. They may lie beyond the edges.
    fn halo(&self, region: &Region) -> [Range<isize>; 2] {
        let (frame, lead) = (&self.pass.frame, self.window(region).lead as isize);
        [0, 1].map(|side| {
            let (first, len) = (frame.start[side] + region.0[1 + side].start as isize, region.0[1 + side].len());
            first - lead * side as isize..first + (len + frame.size[side] - 1) as isize
        })
    }

    fn axis_to_cut(&self, region: &Region) -> Option<usize> {
        let (caps, [down, across]) = (&self.gpu.caps, self.tile(region).counts(results_of(region)));
        let tiles = [region.0[0].len(), down, across];
        let is_too_much =
            tiles.iter().product::<usize>() > caps.workgroups as usize || self.work(region) > caps.work_per_submit;
        if let Some(axis) = tiles.iter().position(|&count| count > 1).filter(|_| is_too_much) {
            return Some(axis);
        }
        self.sink.within(region).axis_beyond_binding().or_else(|| {
            let copied_bytes =
                self.halo(region).iter().map(Range::len).product::<usize>() * self.pass.planes.dtype().size();
            match results_of(region) {
                _ if self.viewed_input(region).is_some() => None,
                _ if region.0[0].len() > 1 => Some(0),
                _ if copied_bytes as u64 <= caps.max_binding / 2 => None,
                [rows, columns] if rows > self.pass.frame.size[0] || columns == 1 => region.outermost(1..3),
                _ => Some(2),
            }
        })
    }

    /// The part of the planes that a region needs, and where its halo starts in that, if it can be bound. An axis whose
    /// edge the halo crosses stays whole, for the shader to fold.
    fn viewed_input(&self, region: &Region) -> Option<(DynArray, [isize; 2])> {
        let (halo, mut part) = (self.halo(region), Region::whole(self.pass.planes.shape()));
        part.0[0] = region.0[0].clone();
        for (own, range) in
            part.0[1..].iter_mut().zip(&halo).filter(|(own, range)| range.start >= 0 && range.end <= own.end as isize)
        {
            *own = range.start as usize..range.end as usize;
        }
        let planes =
            self.pass.planes.within(&part).ok().filter(|_| part.0.iter().all(|range| range.len() <= MAX_EXTENT))?;
        let fits = source_of(&planes).ok()?.bound(self.gpu).ok()?.axis_beyond_binding().is_none();
        fits.then(|| (planes, [0, 1].map(|side| halo[side].start - part.0[1 + side].start as isize)))
    }

    /// The halo of a region of one plane, in memory of its own.
    async fn copied_input(&self, region: &Region) -> Result<DynArray> {
        let (frame, [rows, columns]) = (&self.pass.frame, self.halo(region));
        let ranges = [region.0[0].start as isize..region.0[0].end as isize, rows, columns];
        let fills = [frame.fill.unwrap_or(0.into()), frame.fill.is_some().into()];
        let mut copies = Vec::new();
        for (part, fill) in Vec::from_iter(self.pass.planes.parts()).iter().zip(fills) {
            let (buffer, copy) = scratch_of(self.gpu, part, part.dtype(), &ranges.each_ref().map(Range::len))?;
            write_extended(Target::Gpu(self.gpu, &buffer), part, &ranges, frame.edge, fill).await?;
            copies.push(copy);
        }
        DynArray::from_parts(&copies)
    }

    fn dispatch(&self, region: &Region, planes: &DynArray, start: [isize; 2]) -> Result<()> {
        let (Pass { frame, task, taps, .. }, gpu) = (self.pass, self.gpu);
        let (tile, output) = (self.tile(region), results_of(region));
        let (tiles, fill) = (tile.counts(output), frame.fill.map_or(0, |value| value.lane_bits(planes.dtype().lane())));
        let params = Params {
            input: [1, 2].map(|axis| planes.shape()[axis] as u32),
            output: output.map(|extent| extent as u32),
            start: start.map(|first| first as i32),
            tiles: tiles.map(|count| count as u32),
            fill: [fill as u32, (fill >> 32) as u32],
            has_fill: frame.fill.is_some().into(),
            parameter: self.operator.as_ref().map_or(0, |operator| operator.parameter),
        };
        let mut bindings = vec![Binding::uniform(&[params])];
        if let Some(weights) = &self.weights {
            let buffer = weights.stored()?.storage.buffer(gpu)?;
            bindings.push(buffer.read_range(crate::exec::bytes_to_bind(
                gpu,
                buffer,
                0..weights.len(),
                weights.dtype().size(),
            )));
        }
        let in_quads = |place| ByCoordinates { place, along: 2, native_type: None };
        let (source, own) = source_of(planes)?.by_coordinates(gpu, in_quads(0))?;
        let (sink, stored) = self.sink.within(region).by_coordinates(in_quads(2));
        bindings.extend(own.into_iter().chain(stored));

        let is_line = matches!((task, taps), (Task::Fold(_), Taps::Box)) && frame.size.contains(&1);
        let method = match (self.operator.as_ref().map(|operator| operator.variant(gpu)), task) {
            (Some(variant), _) if is_line && frame.area() >= MIN_IN_BLOCKS => Method::Blocks(variant),
            (Some(variant), _) => Method::Reduce(variant),
            (None, &Task::Median { averages }) => Method::Median { averages },
            (None, _) => Method::Majority,
        };
        let weighing = match taps {
            Taps::Box => Weighing::Even,
            Taps::Footprint(_) => Weighing::Selects,
            Taps::Weights(_) | Taps::Separable(_) => Weighing::Multiplies,
        };
        let kernel =
            FilterTiles { method, weighing, window: self.window(region), tile, edge: frame.edge, source, sink };
        let workgroups = [(region.0[0].len() * tiles[0] * tiles[1]) as u32, 1, 1];
        let launch = Launch { bindings, workgroups, work: self.work(region) };
        match &self.operator {
            Some(operator) => Passes::new(gpu, operator).issue(kernel, launch),
            None => gpu.dispatch(&kernel, launch),
        }
    }
}
