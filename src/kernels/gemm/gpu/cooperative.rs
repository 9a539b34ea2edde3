//! Products on cooperative matrices: which tile may be used, and its shader.

use super::plan::Method;
use super::shader::{cells, declare_staging};
use super::sources::wgsl_type;
use crate::DType;
use crate::gpu::{Extension, Gpu, MatrixUnit, Shader, include_wgsl};
use crate::kernels::gemm::product::Product;
use crate::kernels::gemm::tuning::{SharedTile, Tuning, cooperative_tiles};

/// A tile on one of the device's matrix units.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct UnitTile {
    pub(super) tile: SharedTile,
    size: u32,
    factors: DType,
    subgroup_size: u32,
}

/// The tile with the largest fragments that passes its check, in the large tile if that fills the device.
pub(super) fn choose(gpu: &Gpu, tuning: &Tuning, product: &Product) -> Option<UnitTile> {
    let mut units = gpu.matrix_units.iter().filter(|unit| unit.factors == product.types().factors);
    units.find_map(|unit| {
        let [large, small] = UnitTile::of(unit);
        let usable =
            |tile: UnitTile, index: usize| tile.fits(gpu) && *unit.trusted[index].get_or_init(|| passes(gpu, tile));
        if Method::Cooperative(large).fills(tuning, product) && usable(large, 0) {
            return Some(large);
        }
        usable(small, 1).then_some(small)
    })
}

/// Checks a tile at its first use. That waits for the GPU, as the compile before it does for the driver.
#[cfg(not(target_arch = "wasm32"))]
fn passes(gpu: &Gpu, tile: UnitTile) -> bool {
    gpu.unrecorded(|| crate::Wait::wait(super::known_answer::check(gpu, Method::Cooperative(tile), tile.factors, 0)))
        .inspect_err(|error| tracing::warn!(?tile, %error, "not using cooperative matrices"))
        .is_ok()
}

/// Nothing may wait in a browser, and none offers the extension.
#[cfg(target_arch = "wasm32")]
fn passes(_: &Gpu, _: UnitTile) -> bool {
    false
}

impl UnitTile {
    /// A unit's large and small tile.
    pub(super) fn of(unit: &MatrixUnit) -> [UnitTile; 2] {
        let MatrixUnit { size, factors, subgroup_size, .. } = *unit;
        cooperative_tiles(size).map(|tile| UnitTile { tile, size, factors, subgroup_size })
    }

    fn fits(self, gpu: &Gpu) -> bool {
        self.invocations() <= gpu.caps.workgroup_size && self.bytes() <= gpu.caps.workgroup_bytes
    }

    fn patches(self) -> u32 {
        (self.tile.tile_rows / self.tile.rows) * (self.tile.tile_columns / self.tile.columns)
    }

    /// A subgroup for each patch, and enough invocations to stage a slab with four blocks each.
    fn invocations(self) -> u32 {
        let SharedTile { tile_rows, tile_columns, tile_depth, .. } = self.tile;
        (self.patches() * self.subgroup_size).max((tile_rows + tile_columns) * tile_depth / 64)
    }

    fn bytes(self) -> u32 {
        let SharedTile { tile_rows, tile_columns, tile_depth, .. } = self.tile;
        (tile_rows + tile_columns + 16) * tile_depth * self.factors.size() as u32
            + self.patches() * self.size.pow(2) * 4
    }

    pub(super) fn declare(self, shader: &mut Shader) {
        let (size, stored) = (self.size, wgsl_type(self.factors));
        if self.factors == DType::F16 {
            shader.enable(Extension::F16);
        }
        shader.enable(Extension::CooperativeMatrix).enable(Extension::Subgroups);
        shader.constant("SIZE", size).constant("WG_SIZE", self.invocations()).alias("Stored", stored);
        for (role, element) in [('A', stored), ('B', stored), ('C', "f32")] {
            shader.alias(&format!("Fragment{role}"), &format!("coop_mat{size}x{size}<{element}, {role}>"));
        }
        declare_staging(shader, self.tile);
        shader.include(include_wgsl!("gemm/cooperative"));

        let (down, across) = (self.tile.rows / size, self.tile.columns / size);
        let sums: Vec<_> =
            cells(down, across).map(|(row, column)| (format!("sum{row}_{column}"), row, column)).collect();
        shader.line("fn multiply(part: Part, tile: Tile, round: Round, invocation: u32) {");
        for (sum, ..) in &sums {
            shader.line(format_args!("    var {sum} = FragmentC();"));
        }
        shader.line("    for (var depth = part.begin; depth < part.end; depth += TILE_DEPTH) {");
        shader.line("        next_slab(part, tile, depth, invocation);");
        for depth in (0..self.tile.tile_depth).step_by(size as usize) {
            for (factor, count) in [('a', down), ('b', across)] {
                for index in 0..count {
                    shader.line(format_args!(
                        "        let {factor}{index}_{depth} = kept_{factor}(round.own, {index}u, {depth}u);"
                    ));
                }
            }
            for (sum, row, column) in &sums {
                shader.line(format_args!("        {sum} = coopMultiplyAdd(a{row}_{depth}, b{column}_{depth}, {sum});"));
            }
        }
        shader.line("        end_slab();\n    }");
        for (sum, row, column) in &sums {
            shader.line(format_args!(
                "    store_fragment(tile, round, invocation, {}u, {}u, {sum});",
                row * size,
                column * size
            ));
        }
        shader.line("}");
    }
}
