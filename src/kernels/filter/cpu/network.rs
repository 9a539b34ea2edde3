//! Sorting networks, without the exchanges that the wanted ranks do not need.

use std::ops::Range;

use crate::kernels::sort::for_each_exchange_round;

/// Puts the lesser of two places in the `lower`, and the greater in the `upper`, as far as those are needed.
#[derive(Clone, Copy)]
pub(super) struct Exchange {
    pub(super) lower: u16,
    pub(super) upper: u16,
    pub(super) needs: [bool; 2],
}

/// The exchanges that bring some `ranks` of so many elements to their places.
pub(super) fn network(len: usize, ranks: Range<usize>) -> Vec<Exchange> {
    let mut pairs = Vec::new();
    for_each_exchange_round(len, |first, width, distance| {
        let lowers = (first..len - distance).filter(|lower| (lower - first) / width % 2 == 0);
        pairs.extend(lowers.map(|lower| [lower, lower + distance]));
    });
    let mut is_needed = Vec::from_iter((0..len).map(|place| ranks.contains(&place)));
    let needed = pairs.into_iter().rev().filter_map(|[lower, upper]| {
        let needs = Some([is_needed[lower], is_needed[upper]]).filter(|needs| needs.contains(&true))?;
        (is_needed[lower], is_needed[upper]) = (true, true);
        Some(Exchange { lower: lower as u16, upper: upper as u16, needs })
    });
    let mut exchanges = Vec::from_iter(needed);
    exchanges.reverse();
    exchanges
}
