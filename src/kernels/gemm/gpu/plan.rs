//! Choosing a kernel for a product, and its grid.

use crate::DType;
use crate::gpu::{Gpu, WORK_PER_BYTE};
use crate::kernels::gemm::factor::runs_in_depth;
use crate::kernels::gemm::product::{BATCH, COLUMNS, DEPTH, Product, ROWS};
use crate::kernels::gemm::tuning::{RegisterTile, SMALLEST, SharedTile, Tile, Tuning};

/// The most terms that one invocation adds in a row. It bounds the rounding error, and the turns of its loop.
const MAX_SERIAL_DEPTH: usize = 8192;
/// With less depth for each invocation, a split's start and end outweigh its work.
const MIN_SERIAL_DEPTH: usize = 64;
/// One invocation adds up the splits of an output.
const MAX_SPLITS: usize = 256;
/// From this depth on it pays to share an output among several invocations.
const GREAT_DEPTH: usize = 256;

/// A kernel with its tile.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Method {
    Register(RegisterTile),
    Shared(SharedTile),
    #[cfg(feature = "cooperative-matrix")]
    Cooperative(super::cooperative::UnitTile),
}

impl From<Tile> for Method {
    fn from(tile: Tile) -> Method {
        match tile {
            Tile::Register(tile) => Method::Register(tile),
            Tile::Shared(tile) => Method::Shared(tile),
        }
    }
}

impl Method {
    /// The table of kernels. `product` is normalised.
    pub(super) fn choose(gpu: &Gpu, tuning: &Tuning, product: &Product) -> Method {
        let [_, rows, columns, depth] = product.extents;
        let thin_extent = tuning.thin_extent as usize;
        let small = rows.max(columns) <= 2 * thin_extent;
        let long_runs = |factor: usize| depth >= GREAT_DEPTH && (small || runs_in_depth(&product.factors[factor]));
        let tile = if rows == 1 {
            if long_runs(1) { tuning.dots } else { tuning.columns }
        } else if small || rows.min(columns) <= thin_extent {
            if long_runs(if rows > columns { 0 } else { 1 }) { tuning.deep } else { tuning.thin }
        } else {
            return Method::for_wide(gpu, tuning, product);
        };
        // Lanes that share their rows would idle beside a matrix of few columns.
        let same_rows = tile.same_rows && columns >= (tile.tile_lanes * tile.columns) as usize / 2;
        let method = Method::Register(RegisterTile { same_rows, ..tile });
        if method.fits(gpu, product) { method } else { SMALLEST.into() }
    }

    fn for_wide(gpu: &Gpu, tuning: &Tuning, product: &Product) -> Method {
        #[cfg(feature = "cooperative-matrix")]
        if let Some(tile) = tuning.cooperative.then(|| super::cooperative::choose(gpu, tuning, product)).flatten() {
            return Method::Cooperative(tile);
        }
        let (large, medium) = (Method::from(tuning.large), Method::from(tuning.medium));
        // The large tile is about a third faster, which its padding must not undo.
        let covers = large.padded_outputs(product) <= medium.padded_outputs(product) / 3 * 4;
        let wanted = [(large.fills(tuning, product) && covers).then_some(large), Some(medium)];
        wanted.into_iter().flatten().find(|method| method.fits(gpu, product)).unwrap_or(SMALLEST.into())
    }

    /// Whether it runs on matrix units.
    pub(super) fn is_cooperative(self) -> bool {
        !matches!(self, Method::Register(_) | Method::Shared(_))
    }

    /// For traces.
    pub(super) fn name(self) -> &'static str {
        match self {
            Method::Register(_) => "register",
            Method::Shared(_) => "shared",
            #[cfg(feature = "cooperative-matrix")]
            Method::Cooperative(_) => "cooperative",
        }
    }

    /// The rows and columns of a tile.
    pub(super) fn tile(self) -> [usize; 2] {
        match self {
            Method::Register(tile) => [tile.rows, tile.columns],
            Method::Shared(tile) => [tile.tile_rows, tile.tile_columns],
            #[cfg(feature = "cooperative-matrix")]
            Method::Cooperative(unit) => [unit.tile.tile_rows, unit.tile.tile_columns],
        }
        .map(|extent| extent as usize)
    }

    /// The depth of one turn of the loop, and the invocations that share it.
    fn step(self) -> (usize, usize) {
        match self {
            Method::Register(tile) => ((tile.depth * tile.depth_lanes) as usize, tile.depth_lanes as usize),
            Method::Shared(tile) => (tile.tile_depth as usize, 1),
            #[cfg(feature = "cooperative-matrix")]
            Method::Cooperative(unit) => (unit.tile.tile_depth as usize, 1),
        }
    }

    /// A workgroup's share of the device, where that of a small one is 1.
    fn weight(self) -> usize {
        let [rows, columns] = self.tile();
        (rows * columns).div_ceil(64 * 64)
    }

    /// Whether the product keeps the whole device busy without a split of its depth.
    pub(super) fn fills(self, tuning: &Tuning, product: &Product) -> bool {
        self.workgroups(product, 1) * self.weight() >= tuning.workgroups as usize
    }

    /// The tiles down and across one matrix.
    pub(super) fn tiles(self, product: &Product) -> [usize; 2] {
        let [rows, columns] = self.tile();
        [product.extents[ROWS].div_ceil(rows), product.extents[COLUMNS].div_ceil(columns)]
    }

    pub(super) fn workgroups(self, product: &Product, splits: usize) -> usize {
        let ([down, across], parts) = (self.tiles(product), product.extents[BATCH] * splits);
        match self {
            Method::Register(tile) if tile.same_rows => parts * down * across.div_ceil(tile.tile_lanes as usize),
            Method::Register(tile) => (parts * down * across).div_ceil(tile.tile_lanes as usize),
            _ => parts * down * across,
        }
    }

    /// The outputs that the grid computes, wanted or not.
    fn padded_outputs(self, product: &Product) -> u64 {
        let lanes = if let Method::Register(tile) = self { tile.tile_lanes } else { 1 };
        let [rows, columns] = self.tile();
        self.workgroups(product, 1) as u64 * u64::from(lanes) * (rows * columns) as u64
    }

    fn fits(self, gpu: &Gpu, product: &Product) -> bool {
        let (invocations, sums) = match self {
            Method::Register(tile) => {
                let invocations = tile.tile_lanes * tile.depth_lanes;
                (invocations, if tile.depth_lanes > 1 { tile.rows * tile.columns * invocations } else { 0 })
            }
            Method::Shared(tile) => (
                (tile.tile_rows / tile.rows) * (tile.tile_columns / tile.columns),
                (tile.tile_rows + tile.tile_columns) * tile.tile_depth,
            ),
            #[cfg(feature = "cooperative-matrix")]
            Method::Cooperative(_) => return true,
        };
        invocations <= gpu.caps.workgroup_size
            && sums * product.types().sums().size() as u32 <= gpu.caps.workgroup_bytes
    }
}

/// How one kernel computes a product.
#[derive(Debug, Clone, Copy)]
pub(super) struct Plan {
    pub(super) method: Method,
    /// The ranges of the depth. If there are several, each leaves a partial product.
    pub(super) splits: usize,
    pub(super) split_depth: usize,
}

impl Plan {
    pub(super) fn new(gpu: &Gpu, tuning: &Tuning, product: &Product) -> Plan {
        let method = Method::choose(gpu, tuning, product);
        let (depth, (step, lanes)) = (product.extents[DEPTH], method.step());
        let workgroups = method.workgroups(product, 1);
        let idle = tuning.workgroups as usize / method.weight() / workgroups;
        // Where the outputs are few, partial products are also the cheaper way to keep the sums short.
        let wanted = if idle > 1 { idle.max(depth.div_ceil(lanes * MAX_SERIAL_DEPTH)) } else { 1 };
        let room = (gpu.caps.max_binding / partial_bytes(product)) as usize;
        let splits = wanted.min(depth / (lanes * MIN_SERIAL_DEPTH)).min(room).clamp(1, MAX_SPLITS);
        let split_depth = depth.div_ceil(splits).next_multiple_of(step).max(step);
        Plan { method, splits: depth.div_ceil(split_depth), split_depth }
    }

    pub(super) fn is_too_deep(&self) -> bool {
        self.split_depth > self.method.step().1 * MAX_SERIAL_DEPTH
    }

    /// For `Launch::work`: its arithmetic, or for a thin product its memory traffic.
    fn work(&self, product: &Product) -> u64 {
        // Most GPUs have few units for 64 bits.
        let per_term = match product.types().sums() {
            DType::F32 => 2,
            DType::F64 => 64,
            DType::I64 | DType::U64 => 32,
            _ => 4,
        };
        let [batch, rows, columns, depth] = product.extents.map(|extent| extent as u64);
        let arithmetic = self.method.padded_outputs(product).saturating_mul(per_term * depth.max(4));
        let size =
            |factor: usize| product.factors[factor].inputs.iter().map(|input| input.dtype.size() as u64).sum::<u64>();
        let factor_bytes = (batch * (rows * size(0) + columns * size(1))).saturating_mul(depth);
        let bytes = factor_bytes.saturating_add(self.splits as u64 * partial_bytes(product));
        arithmetic.max(bytes.saturating_mul(WORK_PER_BYTE))
    }

    pub(super) fn grid(&self, tuning: &Tuning, product: &Product) -> Grid {
        let (workgroups, filling) =
            (self.method.workgroups(product, self.splits), tuning.workgroups as usize / self.method.weight());
        Grid { workgroups, work: self.work(product), filling }
    }
}

/// The workgroups of one kernel on one panel. They are independent, so how they are dealt out to dispatches changes no
/// bit of the result, and may follow the device's pace.
#[derive(Debug, Clone, Copy)]
pub(super) struct Grid {
    pub(super) workgroups: usize,
    pub(super) work: u64,
    /// With fewer workgroups a dispatch would leave the device part empty, and take as long.
    pub(super) filling: usize,
}

impl Grid {
    pub(super) fn work_per_workgroup(&self) -> u64 {
        self.work.div_ceil(self.workgroups as u64).max(1)
    }

    /// How many of the `left` workgroups the next dispatch takes.
    pub(super) fn next_dispatch(&self, gpu: &Gpu, left: usize) -> usize {
        let (each, side) = (self.work_per_workgroup(), u64::from(gpu.caps.workgroups));
        let filling = (self.filling as u64).min(gpu.caps.work_per_submit / each);
        let most = (gpu.work_budget() / each).max(filling).clamp(1, side * side);
        // Only the last may have surplus workgroups, so the others take whole rows of their two dimensions.
        match left as u64 {
            left if left <= most => left as usize,
            _ if most > side => (most / side * side) as usize,
            _ => most as usize,
        }
    }
}

/// The elements from row to row of a partial product: whole quads.
pub(super) fn partial_pitch(product: &Product) -> usize {
    product.extents[COLUMNS].next_multiple_of(4)
}

/// The bytes of one partial product for each matrix of the batch.
pub(super) fn partial_bytes(product: &Product) -> u64 {
    let rows = (product.extents[BATCH] * product.extents[ROWS]) as u64;
    rows * partial_pitch(product) as u64 * product.types().sums().size() as u64
}
