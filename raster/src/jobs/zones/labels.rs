//! Zones that are the values of a raster.

use treefold::Labelled;

use super::cover::Run;
use super::keys::ordered_key;
use crate::Plane;
use crate::pixels::sample::{Sample, with_sample};

/// Where stretches of one label are shorter on average, values go to their zones one by one.
const SHORTEST_STRETCH: usize = 32;

/// The labels of a window.
pub(super) struct Labels<'a> {
    plane: &'a Plane,
    valid: Vec<u8>,
}

impl<'a> Labels<'a> {
    pub fn new(plane: &'a Plane) -> Self {
        Self { plane, valid: plane.validity() }
    }

    /// Whether they change too often for segments to pay.
    pub fn are_scattered(&self) -> bool {
        let changes = with_sample!(self.plane.dtype(), T => {
            let labels = self.plane.values::<T>();
            let pairs = labels.iter().zip(&labels[1..]).zip(&self.valid);
            pairs.filter(|((label, next), valid)| (label != next) & (**valid != 0)).count()
        });
        changes * SHORTEST_STRETCH > self.valid.len()
    }

    /// The stretches of equal labels, by zone and then by position.
    pub fn runs(&self) -> Vec<(u64, Run)> {
        let mut runs: Vec<(u64, Run)> = Vec::new();
        with_sample!(self.plane.dtype(), T => {
            let (labels, mut start) = (self.plane.values::<T>(), 0);
            while let Some(skipped) = self.valid[start..].iter().position(|&valid| valid != 0) {
                start += skipped;
                let (label, rest) = (labels[start], labels[start..].iter().zip(&self.valid[start..]));
                let len = rest.take_while(|(other, valid)| **other == label && **valid != 0).count();
                runs.push((ordered_key(label.to_scalar()), Run { pixels: start..start + len, weight: 1.0 }));
                start += len;
            }
        });
        runs.sort_by_key(|(zone, _)| *zone);
        runs
    }

    /// For each pixel, the group that `group_of` gives its zone.
    pub fn groups(&self, mut group_of: impl FnMut(u64) -> Option<u32>) -> std::sync::Arc<[u32]> {
        with_sample!(self.plane.dtype(), T => {
            let group = |(label, &valid): (&T, &u8)| if valid == 0 { None } else { group_of(ordered_key(label.to_scalar())) };
            let groups = self.plane.values::<T>().iter().zip(&self.valid).map(group);
            groups.map(|group| group.unwrap_or(Labelled::NO_GROUP)).collect()
        })
    }
}
