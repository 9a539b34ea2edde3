//! The one layout that the kernels read: compressed rows, with ascending columns and no duplicates.

use std::ops::Range;
use std::sync::Arc;

use super::data::{self, SparseData};
use crate::array::{Host, Storage};
use crate::{Context, DType, DynArray, Error, Result};

/// The most rows, columns or entries. Sums of two then fit the shaders' 32 bits.
pub(super) const MAX_COUNT: usize = i32::MAX as usize;

/// The arrays keep their host copies for good: plans and conversions read those.
pub(crate) struct Csr {
    pub(super) shape: [usize; 2],
    pub(super) offsets: DynArray,
    pub(super) columns: DynArray,
    pub(super) values: DynArray,
}

/// The host's copy of a [`Csr`].
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    pub(super) offsets: &'a [u32],
    pub(super) columns: &'a [u32],
    pub(super) values: SparseData<'a>,
}

/// Calls its argument with the row, column and position among the values of each entry, the same each time.
pub(crate) type Entries<'a> = &'a dyn Fn(&mut dyn FnMut(u32, u32, u32));

pub(crate) fn check_count(name: &str, count: usize) -> Result<()> {
    match count <= MAX_COUNT {
        true => Ok(()),
        false => Err(Error::TooLarge(format!("a sparse matrix has at most {MAX_COUNT} {name}, not {count}"))),
    }
}

pub(crate) fn check_shape([rows, columns]: [usize; 2]) -> Result<()> {
    check_count("rows", rows).and(check_count("columns", columns))
}

/// The positions that each row of compressed `offsets` holds.
pub(crate) fn runs(offsets: &[u32]) -> impl Iterator<Item = Range<usize>> + use<'_> {
    offsets.windows(2).map(|pair| pair[0] as usize..pair[1] as usize)
}

/// The [`Entries`] of compressed rows, in their order.
pub(crate) fn each_entry(offsets: &[u32], columns: &[u32], visit: &mut dyn FnMut(u32, u32, u32)) {
    for (row, run) in runs(offsets).enumerate() {
        run.for_each(|position| visit(row as u32, columns[position], position as u32));
    }
}

impl Csr {
    /// From arrays that are in order already.
    pub(crate) fn new(
        context: &Context,
        shape: [usize; 2],
        (offsets, columns): (Vec<u32>, Vec<u32>),
        (dtype, values): (DType, Host),
    ) -> Csr {
        Csr {
            shape,
            offsets: on_host(context, DType::U32, Host::from_vec(offsets)),
            columns: on_host(context, DType::U32, Host::from_vec(columns)),
            values: on_host(context, dtype, values),
        }
    }

    /// From entries in any order, whose indices are checked. Duplicates are added in `f64`, in the order given.
    pub(crate) fn assemble(
        context: &Context,
        shape: [usize; 2],
        entries: Entries<'_>,
        values: SparseData<'_>,
        dtype: DType,
    ) -> Result<Csr> {
        let (mut offsets, mut keys) = group_by_row(shape[0], entries)?;
        let same_column = |a: &u64, b: &u64| a >> 32 == b >> 32;
        let mut distinct = 0;
        for run in runs(&offsets) {
            keys[run.clone()].sort_unstable();
            distinct += keys[run].chunk_by(same_column).count();
        }

        let mut columns = Host::zeroed_vec::<u32>(distinct)?;
        let sums = Host::filled(distinct.saturating_mul(dtype.size()), |sums| {
            let (mut start, mut kept) = (0, 0);
            for end in &mut offsets[1..] {
                for duplicates in keys[start..*end as usize].chunk_by(same_column) {
                    let sum = duplicates.iter().map(|&key| values.get(key as u32 as usize).to_f64()).sum();
                    columns[kept] = (duplicates[0] >> 32) as u32;
                    data::put(sums, dtype, kept, sum);
                    kept += 1;
                }
                start = std::mem::replace(end, kept as u32) as usize;
            }
            Ok(())
        })?;
        Ok(Csr::new(context, shape, (offsets, columns), (dtype, sums)))
    }

    pub(super) fn transposed(&self) -> Result<Csr> {
        let Rows { offsets, columns, values } = self.rows()?;
        let swapped: Entries<'_> = &|visit| each_entry(offsets, columns, &mut |row, column, at| visit(column, row, at));
        Csr::assemble(self.values.context(), [self.shape[1], self.shape[0]], swapped, values, values.dtype)
    }

    /// The same pattern, which stays shared, with values of another float type.
    pub(super) fn cast(&self, dtype: DType) -> Result<Csr> {
        let values = on_host(self.values.context(), dtype, self.rows()?.values.convert(dtype)?);
        Ok(Csr { shape: self.shape, offsets: self.offsets.clone(), columns: self.columns.clone(), values })
    }

    pub(super) fn arrays(&self) -> [&DynArray; 3] {
        [&self.offsets, &self.columns, &self.values]
    }

    pub(super) fn rows(&self) -> Result<Rows<'_>> {
        let [offsets, columns, values] = self.arrays().map(|array| array.stored()?.storage.host());
        Ok(Rows {
            offsets: bytemuck::cast_slice(offsets?),
            columns: bytemuck::cast_slice(columns?),
            values: SparseData { dtype: self.values.dtype(), bytes: values? },
        })
    }
}

fn on_host(context: &Context, dtype: DType, host: Host) -> DynArray {
    let len = host.bytes().len() / dtype.size();
    DynArray::from_storage(context, dtype, &[len], Arc::new(Storage::on_host(host)))
}

/// A counting sort. Returns the rows' offsets, and for each entry its column above its position.
fn group_by_row(rows: usize, entries: Entries<'_>) -> Result<(Vec<u32>, Vec<u64>)> {
    // The place after each row's own holds first its length, then its start, and at last its end.
    let mut offsets = Host::zeroed_vec::<u32>(rows + 1)?;
    entries(&mut |row, _, _| offsets[row as usize + 1] += 1);
    let mut total = 0;
    for offset in &mut offsets {
        total += std::mem::replace(offset, total);
    }
    let mut keys = Host::zeroed_vec::<u64>(total as usize)?;
    entries(&mut |row, column, position| {
        let next = &mut offsets[row as usize + 1];
        keys[*next as usize] = u64::from(column) << 32 | u64::from(position);
        *next += 1;
    });
    Ok((offsets, keys))
}
