//! The weights of a window.

use treefold::Segments;

use super::cover::{Batch, Run};
use crate::{Error, Layer, Plane, Result};

/// A physical weight for each pixel, or NaN.
pub(super) struct Weights<'a> {
    layer: &'a Layer,
    weights: Vec<f64>,
}

impl<'a> Weights<'a> {
    pub fn new(layer: &'a Layer, plane: &Plane) -> Self {
        let mut weights = plane.to_f64();
        if let Some([scale, offset]) = layer.unapplied_scaling() {
            // Where the two cancel, rounding must not leave a weight below 0.
            let physical = |stored: f64| {
                Some(stored * scale + offset).filter(|it| it.abs() > 4.0 * f64::EPSILON * offset.abs() || it.is_nan())
            };
            weights.iter_mut().for_each(|weight| *weight = physical(*weight).unwrap_or(0.0));
        }
        Self { layer, weights }
    }

    /// Each pixel weighs its fraction times its weight, and nothing if it has no weight.
    pub fn segments(&self, batch: &Batch) -> Result<Segments> {
        let mut covered = batch.zones().flat_map(|(_, runs)| runs).flat_map(|run| &self.weights[run.pixels.clone()]);
        if let Some(weight) = covered.find(|weight| **weight < 0.0 || weight.is_infinite()) {
            let name = self.layer.name();
            return Err(Error::Invalid(format!("{name}: a weight is finite and not negative, but one is {weight}")));
        }
        let split = |run: &Run| {
            let (mut next, fraction) = (run.pixels.start, run.weight);
            self.weights[run.pixels.clone()].chunk_by(f64::eq).map(move |equal| {
                next += equal.len();
                (next - equal.len()..next, if equal[0].is_nan() { 0.0 } else { fraction * equal[0] })
            })
        };
        Ok(Segments::from_runs(batch.zones().map(|(_, runs)| runs.iter().flat_map(split)))?)
    }
}
