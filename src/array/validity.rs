//! Which elements of an array have a value.

use std::sync::Arc;

use super::DynArray;
use crate::numeric::KeyRange;
use crate::{Error, Result};

/// An element has a value unless either of these says otherwise.
#[derive(Clone, Default)]
pub(crate) struct Validity {
    /// Zero where there is none. It has the array's shape, holds `bool` or `u8`, and is not masked itself.
    pub(crate) mask: Option<DynArray>,
    /// Kept apart from the mask, because kernels that compare keys anyway test it for nothing.
    pub(crate) nodata: Option<NodataTest>,
}

/// The values of an array that stand for none.
#[derive(Clone)]
pub(crate) struct NodataTest {
    /// `None` for the NaNs.
    #[cfg_attr(not(feature = "reduce"), expect(dead_code))]
    pub(crate) keys: Option<KeyRange>,
    /// The one value, or the least and the greatest, as constants that every use of the test shares.
    pub(crate) bounds: Vec<DynArray>,
}

impl DynArray {
    /// Whether the array has nodata or a mask, so that some elements may have no value.
    pub fn is_masked(&self) -> bool {
        self.validity.is_some()
    }

    /// The same array without nodata or a mask. Elements that had no value show whatever is stored or computed there.
    pub fn unmasked(&self) -> DynArray {
        self.sharing(None)
    }

    pub(crate) fn validity(&self) -> Validity {
        self.validity.as_deref().cloned().unwrap_or_default()
    }

    pub(crate) fn with_validity(mut self, validity: Validity) -> DynArray {
        self.validity = (validity.mask.is_some() || validity.nodata.is_some()).then(|| Arc::new(validity));
        self
    }

    /// The values, and the mask if there is one.
    pub(crate) fn parts(&self) -> impl Iterator<Item = DynArray> + use<> {
        [self.unmasked()].into_iter().chain(self.validity().mask)
    }

    /// Rearranges or copies the values, and the mask alike.
    pub(crate) fn map_parts(&self, map: &dyn Fn(&DynArray) -> Result<DynArray>) -> Result<DynArray> {
        let Some(Validity { mask, nodata }) = self.validity.as_deref() else { return map(self) };
        let validity = Validity { mask: mask.as_ref().map(map).transpose()?, nodata: nodata.clone() };
        Ok(map(&self.unmasked())?.with_validity(validity))
    }

    /// Whatever reads a program comes by here, so a call that knows nothing of validity cannot count a masked element.
    pub(super) fn refuse_masked(&self) -> Result<()> {
        match self.is_masked() {
            true => {
                Err(Error::Argument("the array is masked; say with `filled` what stands for a missing value".into()))
            }
            false => Ok(()),
        }
    }
}
