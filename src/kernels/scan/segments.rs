//! `Segments` as the marks of a scan.

use crate::{DynArray, Error, Result, Segments};

/// Where the segments start, and which elements they hold if that is not all.
pub(super) fn masks_of(segments: &Segments, array: &DynArray) -> Result<(DynArray, Option<DynArray>)> {
    segments.check(array.shape())?;
    let mut stretches = Vec::new();
    for runs in segments.runs().chunk_by(|a, b| a.segment == b.segment) {
        if let Some([earlier, later]) = runs.array_windows().find(|[a, b]| a.elements.end != b.elements.start) {
            let (segment, earlier, later) = (earlier.segment, &earlier.elements, &later.elements);
            return Err(Error::Argument(format!(
                "a scan needs segments of consecutive elements, but segment {segment} has {earlier:?} and then {later:?}"
            )));
        }
        stretches.push((runs[0].elements.start..runs[runs.len() - 1].elements.end, runs[0].segment));
    }
    stretches.sort_unstable_by_key(|(elements, _)| elements.start);
    if let Some([(_, a), (shared, b)]) = stretches.array_windows().find(|[a, b]| a.0.end > b.0.start) {
        return Err(Error::Argument(format!(
            "a scan has one result for each element, but element {} is in segments {a} and {b}",
            shared.start
        )));
    }
    let mask_of = |ranges: &mut dyn Iterator<Item = std::ops::Range<usize>>| {
        let mut mask = crate::array::Host::zeroed_vec::<u8>(array.len())?;
        ranges.for_each(|range| mask[range].fill(1));
        array.context().array(mask).map(DynArray::from)
    };
    let starts = mask_of(&mut stretches.iter().map(|(elements, _)| elements.start..elements.start + 1))?;
    let has_gaps = stretches.iter().map(|(elements, _)| elements.len()).sum::<usize>() < array.len();
    let held = has_gaps.then(|| mask_of(&mut stretches.into_iter().map(|(elements, _)| elements))).transpose()?;
    Ok((starts, held))
}
