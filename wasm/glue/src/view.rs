//! Views, for reading and for writing. A step is a view's name and its numbers.

use js_sys::{Array, Function};
use treefold::{DynViewMut, Error, Slice};
use wasm_bindgen::prelude::*;

use crate::array::ArrayHandle;
use crate::convert::{Options, Result, operand, take_array, unknown};

struct Step {
    name: String,
    numbers: Vec<f64>,
}

impl Step {
    fn new(step: &Options) -> Step {
        Step { name: step.text("name").unwrap_or_default(), numbers: step.numbers("numbers").unwrap_or_default() }
    }

    fn integers(&self) -> Vec<isize> {
        self.numbers.iter().map(|&number| number as isize).collect()
    }

    fn counts(&self) -> Vec<usize> {
        self.numbers.iter().map(|&number| number as usize).collect()
    }

    /// Each slice is its kind, start, end and step, with NaN for an open end.
    fn slices(&self) -> Vec<Slice> {
        let bound = |number: f64| (!number.is_nan()).then_some(number as isize);
        let slice = |&[kind, start, end, step]: &[f64; 4]| match kind as u8 {
            0 => Slice::range(bound(start), bound(end), step as isize),
            1 => Slice::index(start as isize),
            2 => Slice::NEW_AXIS,
            _ => Slice::ELLIPSIS,
        };
        self.numbers.as_chunks().0.iter().map(slice).collect()
    }
}

/// The views that arrays and mutable views share, and then those of one of them.
macro_rules! take_step {
    ($source:expr, $step:expr, $($name:literal => $view:expr,)*) => {{
        let (integers, counts) = ($step.integers(), $step.counts());
        match $step.name.as_str() {
            "slice" => $source.slice($step.slices()),
            "reshape" => $source.reshape(integers),
            "transpose" => $source.transpose(),
            "permute" => $source.permute(integers),
            "swapAxes" => $source.swap_axes(integers[0], integers[1]),
            "flip" => $source.flip(integers[0]),
            "squeeze" => $source.squeeze(integers[0]),
            "unsqueeze" => $source.unsqueeze(integers[0]),
            "diagonal" => $source.diagonal(integers[0]),
            "vector" => $source.vector(counts[0], counts[1], integers[2]),
            $($name => $view,)*
            name => return Err(unknown(name)),
        }
    }};
}

#[wasm_bindgen]
impl ArrayHandle {
    pub fn view(&self, step: &Options) -> Result<ArrayHandle> {
        let step = Step::new(step);
        Ok(ArrayHandle(take_step!(self.0, step, "broadcastTo" => self.0.broadcast_to(step.counts()),)?))
    }

    pub fn assign(&mut self, steps: &Array, value: &JsValue) -> Result<()> {
        let value = operand(value);
        Ok(self.view_mut(steps)?.assign(value)?)
    }

    /// `expression` turns a handle into a handle, and keeps any exception of its own for the caller.
    pub fn update(&mut self, steps: &Array, expression: &Function) -> Result<()> {
        Ok(self.view_mut(steps)?.update(|old| {
            let new = expression.call1(&JsValue::UNDEFINED, &ArrayHandle(old.clone()).into());
            new.ok().and_then(|new| take_array(&new)).ok_or_else(|| Error::Argument("the expression failed".into()))
        })?)
    }
}

impl ArrayHandle {
    pub(crate) fn view_mut(&mut self, steps: &Array) -> Result<DynViewMut<'_>> {
        let mut view = self.0.view_mut();
        for step in steps.iter() {
            let step = Step::new(step.unchecked_ref());
            view = take_step!(view, step, "strided" => strided(view, &step),)?;
        }
        Ok(view)
    }
}

/// The numbers are the offset, the shape and the strides.
fn strided<'a>(view: DynViewMut<'a>, step: &Step) -> treefold::Result<DynViewMut<'a>> {
    let (counts, axes) = (step.counts(), step.numbers.len() / 2);
    view.strided(counts[0], &counts[1..=axes], &step.integers()[axes + 1..])
}
