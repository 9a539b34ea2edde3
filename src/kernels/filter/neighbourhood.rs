//! Which elements around one belong to its window.

use std::sync::Arc;

use crate::{Error, Result};

/// One value for all axes of a window, or one for each.
#[derive(Debug, Clone, PartialEq)]
pub enum PerAxis<T> {
    /// The same for each axis.
    All(T),
    /// In the order of the axes.
    Each(Vec<T>),
}

/// The shape of a window: a box, made from one size or from a size for each axis, or a
/// [footprint](Neighbourhood::footprint).
#[derive(Debug, Clone, PartialEq)]
pub struct Neighbourhood {
    pub(super) size: PerAxis<usize>,
    /// In row-major order.
    pub(super) footprint: Option<Arc<[bool]>>,
}

macro_rules! conversions {
    ($($type:ty => $target:ty: $wrap:expr;)*) => {$(
        impl From<$type> for $target {
            fn from(value: $type) -> Self {
                $wrap(PerAxis::All(value))
            }
        }

        impl<const N: usize> From<[$type; N]> for $target {
            fn from(values: [$type; N]) -> Self {
                values[..].into()
            }
        }

        impl From<&[$type]> for $target {
            fn from(values: &[$type]) -> Self {
                $wrap(PerAxis::Each(values.to_vec()))
            }
        }
    )*};
}

conversions! {
    f64 => PerAxis<f64>: std::convert::identity;
    usize => Neighbourhood: Neighbourhood::of_box;
}

impl<T: Copy> PerAxis<T> {
    pub(super) fn ndim(&self) -> Option<usize> {
        if let PerAxis::Each(values) = self { Some(values.len()) } else { None }
    }

    /// For a window whose number of axes agrees with [`PerAxis::ndim`].
    pub(super) fn on(&self, axes: usize) -> Vec<T> {
        match self {
            PerAxis::All(value) => vec![*value; axes],
            PerAxis::Each(values) => values.clone(),
        }
    }
}

impl Neighbourhood {
    fn of_box(size: PerAxis<usize>) -> Neighbourhood {
        Neighbourhood { size, footprint: None }
    }

    /// The elements of a box of this shape where `members`, in row-major order, is true.
    pub fn footprint(shape: impl AsRef<[usize]>, members: &[bool]) -> Result<Neighbourhood> {
        let shape = shape.as_ref();
        if shape.iter().try_fold(1usize, |len, &side| len.checked_mul(side)) != Some(members.len()) {
            return Err(Error::Shape(format!("a footprint of shape {shape:?} cannot have {} elements", members.len())));
        }
        if !members.contains(&true) {
            return Err(Error::Argument("a footprint needs an element that is true".into()));
        }
        Ok(Neighbourhood {
            size: PerAxis::Each(shape.to_vec()),
            footprint: members.contains(&false).then(|| members.into()),
        })
    }

    pub(super) fn has_centre(&self) -> bool {
        let centre = || self.size.on(0).into_iter().fold(0, |index, side| index * side + side / 2);
        self.footprint.as_ref().is_none_or(|members| members[centre()])
    }
}
