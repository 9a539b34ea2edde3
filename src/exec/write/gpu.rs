//! The element-wise kernel on the GPU.

use std::ops::Range;

use crate::Result;
use crate::array::Layout;
use crate::exec::{Source, SourceKey, Sweep, WindowPlan, declare_lane};
use crate::gpu::{Binding, Buffer, Gpu, Kernel, Shader, include_wgsl};

/// Fewer elements stay in a cache in any order.
const MIN_TILED: usize = 1 << 14;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Map {
    source: SourceKey,
    sweep: Sweep,
}

impl Kernel for Map {
    const NAME: &'static str = "map";
    // Every index comes from the layouts of a window, which the host has fitted to its bindings.
    const STAYS_IN_BOUNDS: bool = true;

    fn shader(&self) -> Shader {
        let mut shader = Shader::default();
        declare_lane(&mut shader, self.source.dtype(0).lane());
        self.sweep.declare(&mut shader, &self.source);
        shader.include(include_wgsl!("lib/write"));
        shader
    }
}

pub(super) fn write(gpu: &Gpu, buffer: &Buffer, view: &Layout, source: &Source) -> Result<()> {
    let sweep = super::tuning::sweep(gpu);
    for (view, source) in tiles(view, source, super::tuning::TILE) {
        let plan = WindowPlan { sink: Some((buffer, &view)), ..sweep.plan(gpu.caps.workgroups, 4) };
        for window in source.windows(gpu, &plan)? {
            let (workgroups, steps) = sweep.grid(&window, gpu.caps.workgroups);
            let launch = window.launch(workgroups, [Binding::uniform(&[steps])]);
            gpu.dispatch(&Map { source: window.key, sweep }, launch)?;
        }
    }
    Ok(())
}

/// The parts of a write. Where an input runs across the output's rows, most of it is visited in square tiles, so that
/// neighbouring invocations use all of each cache line on both sides. The edges that tiles leave follow as they are.
fn tiles(view: &Layout, source: &Source, side: usize) -> Vec<(Layout, Source)> {
    let along = view.shape.iter().rposition(|&extent| extent > 1).filter(|&axis| view.shape[axis] >= side);
    let across = source.layouts().filter_map(Layout::crossing_axis).find(|&axis| view.shape[axis] >= side);
    let (Some(along), Some(across), true) = (along, across, view.len() >= MIN_TILED) else {
        return vec![(view.clone(), source.clone())];
    };
    let (rows, columns) = (view.shape[across], view.shape[along]);
    let (tiled_rows, tiled_columns) = (rows / side * side, columns / side * side);
    let part = |rows: Range<usize>, columns: Range<usize>, tiled: bool| {
        let arrange = |layout: &Layout| {
            let mut layout = layout.clone();
            layout.narrow(across, rows.clone());
            layout.narrow(along, columns.clone());
            if tiled { tiled_layout(layout, [across, along], side) } else { layout }
        };
        (arrange(view), source.clone().viewed(&arrange))
    };
    vec![
        part(0..tiled_rows, 0..tiled_columns, true),
        part(0..tiled_rows, tiled_columns..columns, false),
        part(tiled_rows..rows, 0..columns, false),
    ]
}

/// Each of `axes` counts tiles instead, and a new last axis counts within them.
fn tiled_layout(mut layout: Layout, axes: [usize; 2], side: usize) -> Layout {
    for axis in axes {
        let stride = layout.strides[axis];
        layout.shape[axis] /= side;
        layout.strides[axis] = stride.wrapping_mul(side as isize);
        layout.shape.push(side);
        layout.strides.push(stride);
    }
    layout
}
