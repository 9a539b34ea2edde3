//! The tiles of the product kernels for each class of device, as data.
//!
//! The software tiles are measured, on Mesa and SwiftShader. Those of GPUs follow the shapes that are known to suit
//! each family's registers and workgroup memory.

use crate::exec::{Tunable, TunedChoice, is_power_of_two_in};
use crate::gpu::{DeviceClass, Gpu};

/// The shape of `shaders/gemm/register.wgsl`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct RegisterTile {
    /// The outputs of an invocation. Both are multiples of 4, except that `rows` is 1 for a product with one row.
    pub(crate) rows: u32,
    pub(crate) columns: u32,
    /// The depths in one turn of its loop, a multiple of 4.
    pub(crate) depth: u32,
    /// The tiles of a workgroup.
    pub(crate) tile_lanes: u32,
    /// The invocations that share the depth of one tile.
    pub(crate) depth_lanes: u32,
    /// Whether the tiles of a workgroup lie side by side in one matrix. Otherwise they are any consecutive ones.
    pub(crate) same_rows: bool,
}

/// The shape of `shaders/gemm/shared.wgsl` and of `shaders/gemm/cooperative.wgsl`. All are powers of two.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SharedTile {
    /// The outputs of a workgroup, and the depth that it holds in its memory.
    pub(crate) tile_rows: u32,
    pub(crate) tile_columns: u32,
    pub(crate) tile_depth: u32,
    /// The outputs of an invocation, from 4 to an eighth of the workgroup's; with cooperative matrices, of a subgroup.
    pub(crate) rows: u32,
    pub(crate) columns: u32,
}

/// A kernel for matrices that are not thin.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Tile {
    Register(RegisterTile),
    Shared(SharedTile),
}

/// A tile for each kind of product.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Tuning {
    /// For products that fill the device with it, and that it covers with little waste.
    pub(crate) large: Tile,
    /// For the other products that are not thin.
    pub(crate) medium: Tile,
    /// A product is thin if it has at most this many rows or columns, or at most twice as many of both.
    pub(crate) thin_extent: u32,
    /// For thin products, which batches of small matrices are.
    pub(crate) thin: RegisterTile,
    /// For thin products of great depth.
    pub(crate) deep: RegisterTile,
    /// For a matrix times a vector, where each output reads a run of memory.
    pub(crate) dots: RegisterTile,
    /// For a matrix times a vector, where neighbouring outputs read neighbouring memory, or the runs are short.
    pub(crate) columns: RegisterTile,
    /// Enough workgroups to fill the device. A product with fewer splits its depth.
    pub(crate) workgroups: u32,
    /// Whether the device's matrix units, if it has any, are worth using.
    pub(crate) cooperative: bool,
    /// The instructions of an expression that take as long as writing an element to memory and reading it back.
    pub(crate) round_trip: u64,
    /// An expression that adds one instruction to this many multiply-adds is not worth the memory of its evaluation.
    pub(crate) negligible: u64,
}

const fn shared([tile_rows, tile_columns, tile_depth]: [u32; 3], [rows, columns]: [u32; 2]) -> SharedTile {
    SharedTile { tile_rows, tile_columns, tile_depth, rows, columns }
}

const fn register([rows, columns, depth]: [u32; 3], [tile_lanes, depth_lanes]: [u32; 2]) -> RegisterTile {
    RegisterTile { rows, columns, depth, tile_lanes, depth_lanes, same_rows: false }
}

/// One vector of a software driver, whose lanes share their rows of A.
const fn strip(outputs: [u32; 3]) -> RegisterTile {
    RegisterTile { same_rows: true, ..register(outputs, [8, 1]) }
}

/// It fits the least that any device offers: 64 invocations, and 16 KiB even for 64-bit sums.
pub(super) const SMALLEST: Tile = Tile::Shared(shared([32, 32, 16], [4, 4]));

/// 64 sums an invocation make 16 multiply-adds for each quad read from workgroup memory.
const DISCRETE: Tuning = Tuning {
    large: Tile::Shared(shared([128, 128, 16], [8, 8])),
    medium: Tile::Shared(shared([64, 64, 16], [8, 4])),
    thin_extent: 16,
    thin: register([4, 4, 4], [64, 1]),
    deep: register([4, 4, 4], [4, 32]),
    dots: register([1, 4, 8], [4, 32]),
    columns: register([1, 4, 8], [64, 1]),
    workgroups: 512,
    cooperative: true,
    round_trip: 64,
    negligible: 8,
};

/// Fewer registers an invocation, and fewer cores to fill.
const INTEGRATED: Tuning = Tuning {
    large: Tile::Shared(shared([64, 64, 16], [8, 4])),
    medium: Tile::Shared(shared([32, 32, 16], [4, 4])),
    workgroups: 128,
    ..DISCRETE
};

const MOBILE: Tuning = Tuning { large: Tile::Shared(shared([64, 64, 16], [4, 4])), workgroups: 64, ..INTEGRATED };

/// Workgroup memory is no faster than any other here, and a load costs as much as dozens of multiply-adds unless all
/// lanes share its address. So the tiles are as large as the compiler handles in about a second.
const SOFTWARE: Tuning = Tuning {
    large: Tile::Register(strip([32, 8, 8])),
    medium: Tile::Register(strip([8, 4, 4])),
    thin_extent: 7,
    thin: register([4, 4, 4], [8, 1]),
    deep: register([4, 4, 4], [8, 1]),
    dots: strip([1, 4, 8]),
    columns: strip([1, 8, 4]),
    workgroups: 32,
    cooperative: false,
    round_trip: 8,
    negligible: 32,
};

/// SwiftShader takes 91 ms for 512 cubed with this tile and 128 ms with Mesa's, and compiles it in a third of the time.
const BROWSER_SOFTWARE: Tuning = Tuning { large: Tile::Register(strip([16, 8, 4])), ..SOFTWARE };

/// A large and a small tile for cooperative matrices, by the side of a fragment.
#[cfg(feature = "cooperative-matrix")]
pub(super) fn cooperative_tiles(size: u32) -> [SharedTile; 2] {
    match size {
        16 => [shared([128, 128, 32], [64, 32]), shared([64, 64, 16], [32, 32])],
        _ => [shared([64, 64, 16], [32, 32]), shared([32, 32, 16], [16, 16])],
    }
}

impl Tuning {
    pub(crate) fn of(gpu: &Gpu) -> Tuning {
        Tuning { large: LARGE_TILE.get(gpu), ..Tuning::built_in(gpu) }
    }

    fn built_in(gpu: &Gpu) -> Tuning {
        match gpu.info.class() {
            DeviceClass::Software if cfg!(target_arch = "wasm32") => BROWSER_SOFTWARE,
            class => Tuning::of_class(class),
        }
    }

    pub(crate) fn of_class(class: DeviceClass) -> Tuning {
        match class {
            DeviceClass::Nvidia | DeviceClass::Amd => DISCRETE,
            DeviceClass::Mobile => MOBILE,
            DeviceClass::Software => SOFTWARE,
            _ => INTEGRATED,
        }
    }
}

/// Tiles worth trying as [`Tuning::large`] or [`Tuning::medium`]. One beyond a device's limits is passed over.
#[cfg(feature = "tune")]
pub(crate) fn candidates(class: DeviceClass) -> Vec<Tile> {
    const GPU: [SharedTile; 7] = [
        shared([128, 128, 16], [8, 8]),
        shared([128, 128, 8], [8, 8]),
        shared([128, 64, 16], [8, 8]),
        shared([64, 64, 16], [8, 8]),
        shared([64, 64, 16], [8, 4]),
        shared([64, 64, 16], [4, 4]),
        shared([32, 32, 32], [4, 4]),
    ];
    match class {
        DeviceClass::Software => {
            [[32, 8, 8], [32, 8, 4], [16, 8, 4], [8, 8, 4]].map(strip).map(Tile::Register).to_vec()
        }
        _ => GPU.map(Tile::Shared).to_vec(),
    }
}

pub(crate) const LARGE_TILE: TunedChoice<Tile> = TunedChoice {
    name: "gemm",
    built_in: |gpu| Tuning::built_in(gpu).large,
    #[cfg(feature = "tune")]
    alternatives: |gpu| candidates(gpu.info.class()),
};

impl Tunable for Tile {
    #[cfg(feature = "tune")]
    fn record(&self) -> Vec<u32> {
        match *self {
            Tile::Register(tile) => vec![0, tile.rows, tile.columns, tile.depth, tile.tile_lanes, tile.depth_lanes],
            Tile::Shared(tile) => vec![1, tile.tile_rows, tile.tile_columns, tile.tile_depth, tile.rows, tile.columns],
        }
    }

    /// The limits of the device depend on the type of the sums, so each product's plan checks those.
    fn checked(record: &[u32], _: Tile, _: &Gpu) -> Option<Tile> {
        // The upper bounds keep the unrolled source short enough to compile in a second or so.
        match *record {
            [0, rows, columns, depth, tile_lanes, 1] => {
                let is_sound = is_power_of_two_in(rows, 4..=32)
                    && [columns, depth].iter().all(|&extent| is_power_of_two_in(extent, 4..=8))
                    && is_power_of_two_in(tile_lanes, 4..=64);
                is_sound.then_some(Tile::Register(RegisterTile { tile_lanes, ..strip([rows, columns, depth]) }))
            }
            [1, tile_rows, tile_columns, tile_depth, rows, columns] => {
                // Invocations sit in eights along both sides. To this depth each then stages at most four blocks.
                let is_side = |tile, own| is_power_of_two_in(own, 4..=8) && is_power_of_two_in(tile, 8 * own..=128);
                let is_sound = is_side(tile_rows, rows)
                    && is_side(tile_columns, columns)
                    && is_power_of_two_in(tile_depth, 4..=32);
                is_sound.then_some(Tile::Shared(shared([tile_rows, tile_columns, tile_depth], [rows, columns])))
            }
            _ => None,
        }
    }
}
