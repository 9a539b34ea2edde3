//! Sparse matrices from the usual formats. All indices are checked here, once.

mod matrix_market;

use crate::kernels::sparse::csr::{Csr, Entries, check_count, check_shape, each_entry, runs};
use crate::task::yield_now;
use crate::{Context, DynArray, Error, Result, SparseData, SparseMatrix};

/// Elements of a dense matrix that are looked at between two yields to the executor.
const STEP: usize = 1 << 19;

impl Context {
    /// A matrix of `[rows, columns]` from compressed rows: row `i` has the entries `offsets[i]..offsets[i + 1]`.
    ///
    /// Indices count from 0 and have any integer type. A row's columns come in any order, and duplicates add. Float
    /// values keep their type; `bool` and integers of up to 16 bits become `f32`, and wider ones `f64`.
    ///
    /// # Errors
    /// [`Error::Shape`] names the position of an index out of range or of an offset that decreases, or the lengths
    /// that disagree.
    pub fn sparse_csr<'a>(
        &self,
        shape: [usize; 2],
        offsets: impl Into<SparseData<'a>>,
        columns: impl Into<SparseData<'a>>,
        values: impl Into<SparseData<'a>>,
    ) -> Result<SparseMatrix> {
        let csr = compressed(self, shape, ["rows", "columns"], offsets.into(), columns.into(), values.into())?;
        SparseMatrix::new(csr)
    }

    /// As [`Context::sparse_csr`], from compressed columns.
    pub fn sparse_csc<'a>(
        &self,
        shape: [usize; 2],
        offsets: impl Into<SparseData<'a>>,
        rows: impl Into<SparseData<'a>>,
        values: impl Into<SparseData<'a>>,
    ) -> Result<SparseMatrix> {
        let flipped = [shape[1], shape[0]];
        let csr = compressed(self, flipped, ["columns", "rows"], offsets.into(), rows.into(), values.into())?;
        Ok(SparseMatrix::new(csr)?.transpose())
    }

    /// As [`Context::sparse_csr`], from the row, column and value of each entry, in any order.
    pub fn sparse_coo<'a>(
        &self,
        shape: [usize; 2],
        rows: impl Into<SparseData<'a>>,
        columns: impl Into<SparseData<'a>>,
        values: impl Into<SparseData<'a>>,
    ) -> Result<SparseMatrix> {
        SparseMatrix::new(triplets(self, shape, rows.into(), columns.into(), values.into())?)
    }

    /// As [`Context::sparse_csr`], from compressed rows of dense blocks, each of the shape `block` and row-major.
    ///
    /// `shape` counts elements and is a multiple of `block`. `offsets` and `columns` count blocks.
    pub fn sparse_bsr<'a>(
        &self,
        shape: [usize; 2],
        block: [usize; 2],
        offsets: impl Into<SparseData<'a>>,
        columns: impl Into<SparseData<'a>>,
        values: impl Into<SparseData<'a>>,
    ) -> Result<SparseMatrix> {
        SparseMatrix::new(blocks(self, shape, block, offsets.into(), columns.into(), values.into())?)
    }
}

impl DynArray {
    /// The elements of a matrix that are not zero. Types are as for [`Context::sparse_csr`].
    pub fn to_sparse(&self) -> impl Future<Output = Result<SparseMatrix>> + Send + use<> {
        self.snapshot().into_sparse()
    }

    async fn into_sparse(self) -> Result<SparseMatrix> {
        let &[rows, columns] = self.shape() else {
            return Err(Error::Shape(format!(
                "a sparse matrix has 2 axes, but the array has the shape {:?}",
                self.shape()
            )));
        };
        check_shape([rows, columns])?;
        let bytes = self.to_bytes().await?;
        let dense = SparseData { dtype: self.dtype(), bytes: &bytes };
        let (mut offsets, mut kept_columns, mut kept) = (vec![0], Vec::new(), Vec::new());
        for row in 0..rows {
            for column in 0..columns {
                let position = row * columns + column;
                if dense.get(position).to_f64() != 0.0 {
                    kept_columns.push(column as u32);
                    kept.extend_from_slice(&bytes[position * dense.dtype.size()..][..dense.dtype.size()]);
                }
            }
            check_count("entries", kept_columns.len())?;
            offsets.push(kept_columns.len() as u32);
            if (row + 1) * columns / STEP > row * columns / STEP {
                yield_now().await;
            }
        }
        let dtype = dense.float_type();
        let values = SparseData { bytes: &kept, ..dense }.convert(dtype)?;
        SparseMatrix::new(Csr::new(self.context(), [rows, columns], (offsets, kept_columns), (dtype, values)))
    }
}

/// `axes` names the compressed axis and the other one.
fn compressed(
    context: &Context,
    shape: [usize; 2],
    axes: [&str; 2],
    offsets: SparseData<'_>,
    indices: SparseData<'_>,
    values: SparseData<'_>,
) -> Result<Csr> {
    check_count(axes[0], shape[0]).and(check_count(axes[1], shape[1]))?;
    check_lengths(axes[1], indices, values)?;
    let offsets = checked_offsets(offsets, axes[0], shape[0], indices.len())?;
    let indices = indices.indices(axes[1], shape[1])?;
    let dtype = values.float_type();
    if runs(&offsets).all(|run| indices[run].is_sorted_by(|a, b| a < b)) {
        return Ok(Csr::new(context, shape, (offsets, indices), (dtype, values.convert(dtype)?)));
    }
    Csr::assemble(context, shape, &|visit| each_entry(&offsets, &indices, visit), values, dtype)
}

fn triplets(
    context: &Context,
    shape: [usize; 2],
    rows: SparseData<'_>,
    columns: SparseData<'_>,
    values: SparseData<'_>,
) -> Result<Csr> {
    check_shape(shape)?;
    check_lengths("rows", rows, values).and(check_lengths("columns", columns, values))?;
    let (rows, columns) = (rows.indices("rows", shape[0])?, columns.indices("columns", shape[1])?);
    let entries: Entries<'_> = &|visit| (0..rows.len()).for_each(|at| visit(rows[at], columns[at], at as u32));
    Csr::assemble(context, shape, entries, values, values.float_type())
}

fn blocks(
    context: &Context,
    shape: [usize; 2],
    block: [usize; 2],
    offsets: SparseData<'_>,
    columns: SparseData<'_>,
    values: SparseData<'_>,
) -> Result<Csr> {
    check_shape(shape).and(check_shape(block)).and(check_count("entries", values.len()))?;
    if (0..2).any(|axis| block[axis] == 0 || !shape[axis].is_multiple_of(block[axis])) {
        return Err(Error::Shape(format!("blocks of {block:?} do not tile the shape {shape:?}")));
    }
    let (count, given) = (columns.len(), values.len());
    let needed = count as u128 * block[0] as u128 * block[1] as u128;
    if needed != given as u128 {
        return Err(Error::Shape(format!("{count} blocks of {block:?} take {needed} values, not {given}")));
    }
    let offsets = checked_offsets(offsets, "rows of blocks", shape[0] / block[0], count)?;
    let columns = columns.indices("columns", shape[1] / block[1])?;
    let [height, width] = block.map(|extent| extent as u32);
    let entries: Entries<'_> = &|visit| {
        each_entry(&offsets, &columns, &mut |row, column, position| {
            for within in 0..height * width {
                let (down, across) = (within / width, within % width);
                visit(row * height + down, column * width + across, position * height * width + within);
            }
        });
    };
    Csr::assemble(context, shape, entries, values, values.float_type())
}

fn check_lengths(name: &str, indices: SparseData<'_>, values: SparseData<'_>) -> Result<()> {
    match indices.len() == values.len() {
        true => check_count("entries", values.len()),
        false => Err(Error::Shape(format!("there are {} {name} for {} values", indices.len(), values.len()))),
    }
}

/// The offsets of `extent` rows or columns, which `axis` names, into `count` indices.
fn checked_offsets(offsets: SparseData<'_>, axis: &str, extent: usize, count: usize) -> Result<Vec<u32>> {
    let wrong = |message: String| Err(Error::Shape(message));
    if offsets.len() != extent + 1 {
        return wrong(format!("{extent} {axis} take {} offsets, not {}", extent + 1, offsets.len()));
    }
    let offsets = offsets.indices("offsets", count + 1)?;
    if offsets[0] != 0 {
        return wrong(format!("offsets[0] is {}, not 0", offsets[0]));
    }
    if let Some(before) = offsets.windows(2).position(|pair| pair[1] < pair[0]) {
        let at = before + 1;
        return wrong(format!("offsets[{at}] is {}, less than the {} before it", offsets[at], offsets[before]));
    }
    if offsets[extent] as usize != count {
        return wrong(format!("offsets[{extent}], the last, is {}, but there are {count} indices", offsets[extent]));
    }
    Ok(offsets)
}
