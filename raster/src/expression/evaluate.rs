//! From steps to the lazy arrays of the kernels.

use treefold::{Context, DynArray, Wait};

use super::Program;
use super::graph::Step;
use crate::{Plane, Result};

/// The values of a window, not computed yet.
pub(crate) struct Lazy {
    pub values: DynArray,
    /// Where there is a value, unless that is everywhere.
    pub valid: Option<DynArray>,
}

impl Program {
    /// `planes` has one of `len` pixels for each input that is read.
    pub fn evaluate(&self, context: &Context, len: usize, planes: &[Option<&Plane>]) -> Result<Lazy> {
        match (self.graph.steps[self.result.step], self.result.valid) {
            (Step::Samples(input), None) if let Some(plane) = planes[input] => {
                Ok(Lazy { values: context.array_from_bytes(plane.dtype(), &[len], plane.bytes())?, valid: None })
            }
            _ => Err(treefold::Error::Unsupported("element-wise kernels".to_owned()).into()),
        }
    }
}

impl Lazy {
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(self.values.to_bytes().wait()?)
    }

    pub fn count_invalid(&self) -> Result<u64> {
        Ok(0)
    }

    /// Computes the values into `plane`.
    pub fn store(&self, plane: &mut Plane) -> Result<()> {
        (plane.dtype, plane.nodata) = (self.values.dtype(), None);
        self.values.read_into(plane.samples.resized(self.values.len() * plane.dtype.size())).wait()?;
        plane.mask.clear();
        if let Some(valid) = &self.valid {
            plane.mask.resize(valid.len(), 0);
            valid.read_into(&mut plane.mask).wait()?;
        }
        Ok(())
    }
}
