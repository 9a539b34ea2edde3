//! What a scan knows of an element beside its value. It travels as the one mask of a source.

use crate::{BinaryOp, DType, DynArray, Result};

/// The bits of a mask that say each thing, or 0 if it does not say that.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Marks {
    pub(super) has_value: u8,
    pub(super) starts_segment: u8,
}

impl Marks {
    /// The mask that stands for two of one shape. Where there is only one, it builds no expression.
    pub(super) fn of(validity: Option<DynArray>, restarts: Option<DynArray>) -> Result<(Marks, Option<DynArray>)> {
        let (Some(validity), Some(restarts)) = (&validity, &restarts) else {
            let [has_value, starts_segment] = [&validity, &restarts].map(|mask| mask.as_ref().map_or(0, |_| u8::MAX));
            return Ok((Marks { has_value, starts_segment }, validity.or(restarts)));
        };
        let bit = |mask: &DynArray| mask.cast_to(DType::Bool)?.cast_to(DType::U8);
        let restarts = bit(restarts)?;
        let both = BinaryOp::BitOr.apply(bit(validity)?, &restarts + &restarts)?;
        Ok((Marks { has_value: 1, starts_segment: 2 }, Some(both)))
    }

    pub(super) fn has_restarts(self) -> bool {
        self.starts_segment != 0
    }
}
