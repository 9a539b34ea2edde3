//! The shapes of the sparse kernels for each class of device.

use crate::exec::{Tunable, TunedChoice, is_power_of_two_in};
use crate::gpu::{DeviceClass, Gpu};

/// Sizes of workgroups and teams are powers of two.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Tuning {
    pub(crate) workgroup_size: u32,
    /// The most invocations that share a row or a share. They spread over the columns of B first.
    pub(crate) team_size: u32,
    /// A row's entries are spread over more lanes for as long as each gets this many on average.
    pub(crate) entries_per_lane: u32,
    /// At most 128, which with `longest_even_row` keeps an invocation under Mesa 22.3's 65,535 loop turns.
    pub(crate) rows_per_team: u32,
    /// Rows are even if the longest is within this many times the mean. 0 always takes the merge path.
    pub(crate) skew: u32,
    /// Rows with more entries than this for each lane are too few or too long for a team each. At most 1,024.
    pub(crate) longest_even_row: u32,
    /// Enough invocations to fill the device. Beyond them, shares grow.
    pub(crate) invocations: u32,
    /// The steps in a team's share of the merge path lie between these: from 16, below which carries outweigh
    /// the matrix, to 4,096, which bounds a loop and a serial sum.
    pub(crate) min_share: u32,
    pub(crate) max_share: u32,
    /// Steps for each invocation of the scan that multiplies a vector: odd, and at most 15. 0 uses teams instead.
    pub(crate) scan_items: u32,
}

/// Reasoned, not measured: a team is a warp, whose 16-byte loads cover 512 bytes of a row of B, and the scan has the
/// tile of CUB's merge-based SpMV.
const HARDWARE: Tuning = Tuning {
    workgroup_size: 128,
    team_size: 32,
    entries_per_lane: 4,
    rows_per_team: 1,
    skew: 4,
    longest_even_row: 256,
    invocations: 1 << 18,
    min_share: 32,
    max_share: 256,
    scan_items: 7,
};

/// A software driver runs one vector of 8 invocations to its end, and pays dearly for barriers. When each invocation
/// has its own row, their cache misses overlap: 1.5 times as fast as teams of 8 on Mesa 26.2, at 32 columns.
const SOFTWARE: Tuning = Tuning {
    workgroup_size: 8,
    team_size: 1,
    entries_per_lane: 1024,
    rows_per_team: 8,
    skew: 2,
    longest_even_row: 1024,
    invocations: 2048,
    min_share: 64,
    max_share: 512,
    scan_items: 0,
};

fn built_in(gpu: &Gpu) -> Tuning {
    match gpu.info.class() {
        DeviceClass::Software => SOFTWARE,
        _ => HARDWARE,
    }
}

/// What else is worth trying on a class of device.
#[cfg(feature = "tune")]
pub(super) fn candidates(class: DeviceClass) -> Vec<Tuning> {
    match class {
        DeviceClass::Software => vec![
            Tuning { team_size: 8, rows_per_team: 64, max_share: 2048, ..SOFTWARE },
            Tuning { team_size: 2, rows_per_team: 4, max_share: 128, ..SOFTWARE },
            Tuning { skew: 0, ..SOFTWARE },
        ],
        _ => vec![
            Tuning { workgroup_size: 64, ..HARDWARE },
            Tuning { workgroup_size: 256, ..HARDWARE },
            Tuning { team_size: 16, ..HARDWARE },
            Tuning { team_size: 64, ..HARDWARE },
            Tuning { entries_per_lane: 16, ..HARDWARE },
            Tuning { max_share: 64, scan_items: 5, ..HARDWARE },
            Tuning { max_share: 1024, scan_items: 11, ..HARDWARE },
            Tuning { skew: 0, ..HARDWARE },
        ],
    }
}

pub(crate) const SHAPES: TunedChoice<Tuning> = TunedChoice {
    name: "spmm",
    built_in,
    #[cfg(feature = "tune")]
    alternatives: |gpu| candidates(gpu.info.class()),
};

impl Tunable for Tuning {
    #[cfg(feature = "tune")]
    fn record(&self) -> Vec<u32> {
        vec![
            self.workgroup_size,
            self.team_size,
            self.entries_per_lane,
            self.rows_per_team,
            self.skew,
            self.longest_even_row,
            self.invocations,
            self.min_share,
            self.max_share,
            self.scan_items,
        ]
    }

    /// A plan cuts the workgroup, the team and the scan down to the limits of the device.
    fn checked(record: &[u32], _: Tuning, _: &Gpu) -> Option<Tuning> {
        let (&[workgroup_size, team_size, entries_per_lane, rows_per_team, skew], rest) = record.split_first_chunk()?;
        let &[longest_even_row, invocations, min_share, max_share, scan_items] = rest else { return None };
        let is_sound = is_power_of_two_in(workgroup_size, 4..=256)
            && is_power_of_two_in(team_size, 1..=workgroup_size)
            && entries_per_lane > 0
            && (1..=128).contains(&rows_per_team)
            && longest_even_row <= 1024
            && (16..=max_share).contains(&min_share)
            && max_share <= 4096
            && (scan_items == 0 || scan_items % 2 == 1 && scan_items <= 15);
        is_sound.then_some(Tuning {
            workgroup_size,
            team_size,
            entries_per_lane,
            rows_per_team,
            skew,
            longest_even_row,
            invocations,
            min_share,
            max_share,
            scan_items,
        })
    }
}
