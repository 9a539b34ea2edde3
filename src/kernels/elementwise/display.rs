//! Printing an array's elements.

use std::fmt;

use crate::array::Layout;
use crate::task::block;
use crate::{Array, DType, DynArray, Result, Scalar};

/// Of an array with more elements, long axes show only their ends. The three figures are NumPy's.
const MAX_WHOLE: usize = 1000;
const EDGE: usize = 3;
const LINE_WIDTH: usize = 75;

/// The elements in nested brackets, with `--` for one that has no value. Of an array of more than 1,000, each axis shows
/// its first and last three. A precision, as in `{:.2}`, applies to floats.
///
/// It reads those elements, and holds the thread until they are there. Where that would mean waiting in a browser, and
/// for an array that carries an error, it gives the type and shape with the reason.
///
/// ```
/// use treefold::{Context, Device, Wait};
///
/// let ctx = Context::new(Device::Auto).wait()?;
/// let x = ctx.array(&[0.5f32, 0.0, 12.0, -1.0])?.reshape([2, -1])?.with_nodata(0)?;
/// assert_eq!(x.to_string(), "[[ 0.5,   --],\n [12.0, -1.0]]");
/// # Ok::<(), treefold::Error>(())
/// ```
impl fmt::Display for DynArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() && self.check().is_ok() {
            return f.write_str("[]");
        }
        let texts = match block(Box::pin(self.shown(f.precision()))) {
            Some(Ok(texts)) => texts,
            Some(Err(error)) => return write!(f, "Array<{}>{:?} ({error})", self.dtype(), self.shape()),
            None => return write!(f, "{self:?} (not on the host)"),
        };
        let width = texts.iter().map(String::len).max().unwrap_or(0);
        self.print(f, 0, &mut texts.iter().map(|text| format!("{text:>width$}")), width)
    }
}

impl<T> fmt::Display for Array<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.untyped.fmt(f)
    }
}

impl DynArray {
    fn abbreviates(&self, extent: usize) -> bool {
        self.len() > MAX_WHOLE && extent > 2 * EDGE
    }

    /// The text of each element that is shown, in row-major order.
    async fn shown(&self, precision: Option<usize>) -> Result<Vec<String>> {
        // An abbreviated axis becomes two: its ends, and the elements of each.
        let ends = |(extent, stride): (usize, isize)| match self.abbreviates(extent) {
            true => vec![(2, stride * (extent - EDGE) as isize), (EDGE, stride)],
            false => vec![(extent, stride)],
        };
        let shown = self.viewed(&|layout| Ok(Layout::from_axes(layout.axes().flat_map(ends), layout.offset)))?;
        let (bytes, dtype) = (shown.unmasked().to_bytes().await?, self.dtype());
        let has_value = if shown.is_masked() { shown.has_value()?.to_vec().await? } else { Vec::new() };
        let text = |(index, bytes)| match (Scalar::from_stored_bytes(bytes, dtype), precision) {
            _ if has_value.get(index) == Some(&false) => "--".into(),
            (Scalar::Float(value), Some(digits)) => format!("{value:.digits$}"),
            (Scalar::Float(value), None) => shortest(value, dtype),
            (value, _) => value.to_string(),
        };
        Ok(bytes.chunks(dtype.size()).enumerate().map(text).collect())
    }

    /// Prints the axes from `axis` on. `texts` have `width` characters each.
    fn print(
        &self,
        f: &mut fmt::Formatter<'_>,
        axis: usize,
        texts: &mut dyn Iterator<Item = String>,
        width: usize,
    ) -> fmt::Result {
        let Some(&extent) = self.shape().get(axis) else { return f.write_str(&texts.next().unwrap_or_default()) };
        let (inner_axes, indent) = (self.ndim() - axis - 1, axis + 1);
        let in_a_line = if inner_axes > 0 { 1 } else { (LINE_WIDTH.saturating_sub(indent) / (width + 2)).max(1) };
        let gap = self.abbreviates(extent).then_some(EDGE);
        f.write_str("[")?;
        for item in 0..gap.map_or(extent, |_| 2 * EDGE + 1) {
            match item {
                0 => {}
                _ if item % in_a_line == 0 => write!(f, ",{}{:indent$}", "\n".repeat(inner_axes.max(1)), "")?,
                _ => f.write_str(", ")?,
            }
            if gap == Some(item) { f.write_str("...") } else { self.print(f, axis + 1, texts, width) }?;
        }
        f.write_str("]")
    }
}

/// The fewest digits that tell `value` from the other values of its type.
fn shortest(value: f64, dtype: DType) -> String {
    let rounded = (0..17).filter_map(|digits| format!("{value:.digits$e}").parse::<f64>().ok());
    let is_same = |rounded: &f64| Scalar::from(*rounded).cast_to(dtype).to_f64() == value;
    format!("{:?}", { rounded }.find(is_same).unwrap_or(value))
}
