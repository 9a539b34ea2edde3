//! Indexing by arrays: gathers, scatters, and the compaction of what a condition keeps.
//!
//! A caller's *indices* may count from the end or be out of range. *Positions* have been checked, and are unsigned.

mod compact;
mod nonzero;
mod positions;
mod put;
mod scatter;
mod take;
mod unique;

pub use compact::Compacting;
#[cfg(feature = "histogram")]
pub(super) use positions::{Meaning, positions_of};
#[cfg(feature = "histogram")]
pub(super) use put::added_at;
pub(super) use take::gathered;
#[cfg(feature = "histogram")]
pub(super) use unique::run_bounds;

use crate::array::Program;
use crate::{Context, DType, Device, DynArray, Result};

/// No element of an axis that a GPU takes. A scatter leaves out what has this position.
pub(super) const NOWHERE: u32 = u32::MAX;

/// The type of the positions on an axis.
pub(super) fn position_type(extent: usize) -> DType {
    if extent < NOWHERE as usize { DType::U32 } else { DType::U64 }
}

/// Whether work on these arrays is likely to run on the GPU, for calls that take other steps there.
pub(super) fn is_for_gpu(arrays: &[&DynArray]) -> bool {
    let context = arrays[0].context();
    let is_resident = |program: &Program| program.inputs.iter().any(|input| input.storage.has_buffer());
    let leans =
        |array: &&DynArray| array.unmasked().program().is_ok_and(|it| is_resident(it) || it.check_cpu().is_err());
    context.device() == Device::Gpu || (arrays.iter().any(leans) && context.usable_gpu().is_ok())
}

impl Context {
    /// The positions on an axis, in order, as the only long one of `ndim` axes.
    pub(super) fn positions_along(&self, extent: usize, axis: usize, ndim: usize) -> Result<DynArray> {
        let mut shape = vec![1; ndim];
        shape[axis] = extent;
        self.indices(&shape)?.cast_to(position_type(extent))?.copy()
    }
}

impl DType {
    /// The unsigned type of the same size.
    pub(super) fn unsigned(self) -> DType {
        [DType::U8, DType::U16, DType::U32, DType::U64][self.size().ilog2() as usize]
    }
}
