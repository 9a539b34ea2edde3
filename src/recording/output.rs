//! What the closure of a recording may return.

use crate::{Array, DynArray, Element, Result};

/// What the closure of [`Context::record`](crate::Context::record) may return: nothing, arrays and wgpu's buffers, alone
/// or in tuples, vectors, fixed arrays and options.
///
/// For a struct of your own, call [`Output::make_output`] on each field that has arrays.
#[diagnostic::on_unimplemented(
    message = "a recording cannot give `{Self}`",
    note = "return arrays, or tuples or vectors of them; `to_array()` keeps a result on the device"
)]
pub trait Output {
    /// Applies [`DynArray::make_output`] to each of its arrays, so that every run fills them.
    fn make_output(&mut self) -> Result<()>;
}

impl Output for DynArray {
    fn make_output(&mut self) -> Result<()> {
        DynArray::make_output(self)
    }
}

impl<T: Element> Output for Array<T> {
    fn make_output(&mut self) -> Result<()> {
        self.untyped.make_output()
    }
}

macro_rules! collections {
    ($([$($generics:tt)*] $collection:ty),*) => {$(
        impl<T: Output, $($generics)*> Output for $collection {
            fn make_output(&mut self) -> Result<()> {
                self.iter_mut().try_for_each(T::make_output)
            }
        }
    )*};
}

collections!([] Vec<T>, [] Option<T>, [const N: usize] [T; N]);

macro_rules! tuples {
    ($(($($field:tt $type:ident),*))*) => {$(
        impl<$($type: Output),*> Output for ($($type,)*) {
            fn make_output(&mut self) -> Result<()> {
                $(self.$field.make_output()?;)*
                Ok(())
            }
        }
    )*};
}

tuples!(() (0 A, 1 B) (0 A, 1 B, 2 C) (0 A, 1 B, 2 C, 3 D) (0 A, 1 B, 2 C, 3 D, 4 E) (0 A, 1 B, 2 C, 3 D, 4 E, 5 F));
