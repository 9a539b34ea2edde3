//! The kernel of one sweep over tiles.

use super::tile::{Tile, TileWindow};
use crate::Edge;
use crate::exec::{SourceKey, declare_lane};
use crate::gpu::{Kernel, Shader, include_wgsl};
use crate::kernels::reduce::gpu::Variant;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Method {
    /// The operator takes each member of the window.
    Reduce(Variant),
    /// For a fold of a long box with one axis: it takes the folds of blocks.
    Blocks(Variant),
    Median {
        averages: bool,
    },
    Majority,
}

/// What the buffer of the taps does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Weighing {
    /// There is none.
    Even,
    Selects,
    Multiplies,
}

/// The shape of the window is part of it, so that a driver can unroll the loops over its elements.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct FilterTiles {
    pub(super) method: Method,
    pub(super) weighing: Weighing,
    pub(super) window: TileWindow,
    pub(super) tile: Tile,
    pub(super) edge: Edge,
    pub(super) source: SourceKey,
    pub(super) sink: SourceKey,
}

impl Kernel for FilterTiles {
    const NAME: &'static str = "filter";
    // Loads are folded into the planes, only results within them are stored, and the rest comes from constants.
    const STAYS_IN_BOUNDS: bool = true;

    fn shader(&self) -> Shader {
        let (mut shader, lane) = (Shader::default(), self.source.dtype(0).lane());
        let FilterTiles { window, tile, .. } = self;
        self.source.write(&mut shader);
        self.sink.write(&mut shader);
        for (name, value) in [
            ("WG_SIZE", tile.workgroup_size),
            ("TILE_ROWS", tile.rows),
            ("TILE_QUADS", tile.quads),
            ("WINDOW_ROWS", window.size[0]),
            ("WINDOW_COLUMNS", window.size[1]),
            ("LEAD", window.lead),
            ("HALO", window.halo()),
            ("EDGE", self.edge as usize),
        ] {
            shader.constant(name, value as u32);
        }
        shader.flag("MASKED", self.source.is_masked());
        if !self.source.is_masked() {
            shader.line("const a_mask = vec4(1u);");
        }
        shader.include(include_wgsl!("lib/edge")).include(include_wgsl!("filter/tile"));
        match self.method {
            Method::Reduce(variant) | Method::Blocks(variant) => variant.declare(&mut shader, 1),
            Method::Median { .. } | Method::Majority => {
                declare_lane(&mut shader, lane);
                shader.include(include_wgsl!("reduce/rank")).include(include_wgsl!("filter/ranks"));
            }
        }
        match self.method {
            Method::Blocks(_) => {
                let block = (window.size[0] * window.size[1]).isqrt().next_multiple_of(4);
                shader.constant("BLOCK", block as u32).include(include_wgsl!("filter/blocks"));
                return shader;
            }
            Method::Reduce(_) => shader.include(include_wgsl!("filter/reduce")),
            Method::Majority => shader.include(include_wgsl!("filter/majority")),
            Method::Median { averages } => {
                shader.include(include_wgsl!("lib/wide")).include(include_wgsl!("filter/median"));
                match (averages, lane.is_wide()) {
                    (false, _) => shader.line("fn middle(lower: Quad, upper: Quad) -> Quad { return upper; }"),
                    (true, false) => shader.include(include_wgsl!("filter/midpoint_32")),
                    (true, true) => {
                        shader.include(include_wgsl!("lib/double")).include(include_wgsl!("filter/midpoint_64"))
                    }
                }
            }
        };
        self.declare_taps(&mut shader);
        shader
    }
}

impl FilterTiles {
    fn declare_taps(&self, shader: &mut Shader) {
        let multiplies = self.weighing == Weighing::Multiplies;
        shader.include(include_wgsl!("filter/taps"));
        match self.weighing {
            Weighing::Even => shader.line("fn weight_of(tap: u32) -> Quad { return invert(Quad()); }"),
            _ => shader.flag("MULTIPLIES", multiplies).include(include_wgsl!("filter/weights")),
        };
        let weighed = if multiplies { "bits_of(real(value) * real(weight))" } else { "value" };
        shader.line(format_args!("fn weighed(value: Quad, weight: Quad) -> Quad {{ return {weighed}; }}"));
    }
}
