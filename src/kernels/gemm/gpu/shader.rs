//! The pipelines of a product, and the unrolled blocks of their shaders.

use super::plan::Method;
use super::sources::{FactorKey, declare_arithmetic};
use crate::DType;
use crate::exec::SourceKey;
use crate::gpu::{Kernel, Shader, include_wgsl};
use crate::kernels::gemm::tuning::{RegisterTile, SharedTile};

pub(super) const FINISH_WORKGROUP: u32 = 64;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Multiply {
    pub(super) method: Method,
    pub(super) sums: DType,
    pub(super) factors: [FactorKey; 2],
    pub(super) sink: SourceKey,
}

impl Kernel for Multiply {
    const NAME: &'static str = "gemm";
    // Loads are clamped to the last row, column and depth, and `emit` drops what lies outside the matrix.
    const STAYS_IN_BOUNDS: bool = true;

    fn shader(&self) -> Shader {
        let mut shader = Shader::default();
        declare_arithmetic(&mut shader, self.sums);
        self.factors[0].declare(&mut shader, "a", "rows");
        self.factors[1].declare(&mut shader, "b", "columns");
        shader.include(include_wgsl!("gemm/part"));
        self.sink.write(&mut shader);
        match self.method {
            Method::Register(tile) => declare_register(&mut shader, tile),
            Method::Shared(tile) => declare_shared(&mut shader, tile),
            #[cfg(feature = "cooperative-matrix")]
            Method::Cooperative(tile) => tile.declare(&mut shader),
        }
        shader
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Finish {
    pub(super) sums: DType,
    pub(super) sink: SourceKey,
}

impl Kernel for Finish {
    const NAME: &'static str = "gemm_finish";
    // It reads the partial products by their count, and stores as `Multiply` does.
    const STAYS_IN_BOUNDS: bool = true;

    fn shader(&self) -> Shader {
        let mut shader = Shader::default();
        declare_arithmetic(&mut shader, self.sums);
        self.sink.write(&mut shader);
        shader.constant("WG_SIZE", FINISH_WORKGROUP).include(include_wgsl!("gemm/finish"));
        shader
    }
}

/// The row and column of each of an invocation's sums. Each is a variable of its own, which no driver puts in memory.
pub(super) fn cells(rows: u32, columns: u32) -> impl Iterator<Item = (u32, u32)> + Clone {
    (0..rows).flat_map(move |row| (0..columns).map(move |column| (row, column)))
}

fn declare_sums(shader: &mut Shader, rows: u32, quads: u32) {
    for (row, quad) in cells(rows, quads) {
        shader.line(format_args!("var<private> sum{row}_{quad}: Quad;"));
    }
}

/// The body of a function that adds one depth to every sum, given the calls that load a quad of each factor.
fn add_outer_product(shader: &mut Shader, rows: u32, quads: u32, load: &dyn Fn(char, u32) -> String) {
    for (factor, count) in [('a', rows.div_ceil(4)), ('b', quads)] {
        for quad in 0..count {
            shader.line(format_args!("    let {factor}{quad} = {};", load(factor, quad)));
        }
    }
    for (row, quad) in cells(rows, quads) {
        let (sum, patch, lane) = (format!("sum{row}_{quad}"), row / 4, row % 4);
        shader.line(format_args!("    {sum} = multiply_add(a{patch}[{lane}], b{quad}, {sum});"));
    }
    shader.line("}");
}

fn declare_register(shader: &mut Shader, tile: RegisterTile) {
    let RegisterTile { rows, columns, depth, tile_lanes, depth_lanes, same_rows } = tile;
    shader.constant("ROWS", rows).constant("COLUMNS", columns).constant("DEPTH", depth).flag("SAME_ROWS", same_rows);
    shader.constant("TILE_LANES", tile_lanes).constant("DEPTH_LANES", depth_lanes);
    shader.include(include_wgsl!("gemm/register"));
    let quads = columns / 4;
    declare_sums(shader, rows, quads);
    let origin =
        |factor: char, quad: u32| format!("tile.{} + {}u", if factor == 'a' { "row" } else { "column" }, 4 * quad);

    // Each sum takes all its terms in a row, so one that lives on the stack is loaded and stored once a turn.
    shader.line("fn add_blocks(tile: Tile, depths: vec4<u32>) {");
    let load_blocks = |shader: &mut Shader, factor: char, quad: u32| {
        for block in 0..depth / 4 {
            let (origin, ahead) = (origin(factor, quad), 4 * depth_lanes * block);
            shader.line(format_args!("    let {factor}{quad}_{block} = {factor}_block({origin}, depths + {ahead}u);"));
        }
    };
    (0..quads).for_each(|quad| load_blocks(shader, 'b', quad));
    for (row, quad) in cells(rows, quads) {
        let (patch, lane) = (row / 4, row % 4);
        if (lane, quad) == (0, 0) {
            load_blocks(shader, 'a', patch);
        }
        let total = cells(depth / 4, 4).fold(format!("sum{row}_{quad}"), |sum, (block, line)| {
            format!("multiply_add(a{patch}_{block}[{line}][{lane}], b{quad}_{block}[{line}], {sum})")
        });
        shader.line(format_args!("    sum{row}_{quad} = {total};"));
    }
    shader.line("}");

    shader.line("fn add_line(tile: Tile, depth: u32) {");
    add_outer_product(shader, rows, quads, &|factor, quad| format!("{factor}_line({}, depth)", origin(factor, quad)));

    let sums: Vec<_> = cells(rows, quads).map(|(row, quad)| format!("sum{row}_{quad}")).collect();
    shader.line(format_args!("fn all_sums() -> array<Quad, QUADS> {{ return array({}); }}", sums.join(", ")));
}

/// Declares the tile and `shaders/gemm/staging.wgsl`.
pub(super) fn declare_staging(shader: &mut Shader, tile: SharedTile) {
    shader.constant("TILE_ROWS", tile.tile_rows).constant("TILE_COLUMNS", tile.tile_columns);
    shader.constant("TILE_DEPTH", tile.tile_depth).constant("ROWS", tile.rows).constant("COLUMNS", tile.columns);
    shader.include(include_wgsl!("gemm/staging"));
}

fn declare_shared(shader: &mut Shader, tile: SharedTile) {
    declare_staging(shader, tile);
    shader.include(include_wgsl!("gemm/shared"));
    let (rows, quads) = (tile.rows, tile.columns / 4);
    declare_sums(shader, rows, quads);

    shader.line("fn add_line(seat: vec2<u32>, depth: u32) {");
    add_outer_product(shader, rows, quads, &|factor, quad| format!("kept_{factor}(seat, {quad}u, depth)"));

    shader.line("fn add_slab(seat: vec2<u32>) {");
    for depth in 0..tile.tile_depth {
        shader.line(format_args!("    add_line(seat, {depth}u);"));
    }
    shader.line("}\nfn store_sums(tile: Tile, seat: vec2<u32>) {");
    for (row, quad) in cells(rows, quads) {
        shader.line(format_args!("    store_quad(tile, seat, {row}u, {quad}u, sum{row}_{quad});"));
    }
    shader.line("}");
}
