//! Arrays as lists of bits, and random ones of every type.

use std::cmp::Ordering;

use rand::Rng;
use rand::rngs::StdRng;
use treefold::DType::{self, *};
use treefold::{Context, DynArray, Result, Wait, bf16, f16};

pub const TYPES: [DType; 13] = [F32, Bool, U8, I8, U16, I16, U32, I32, U64, I64, F16, BF16, F64];

/// The bits of an element, if it has a value.
pub type Cell = Option<u64>;

#[derive(Debug, Clone, PartialEq)]
pub struct Plain {
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub cells: Vec<Cell>,
}

/// How random elements are drawn.
#[derive(Debug, Clone, Copy)]
pub enum Draw {
    /// Any bits: for floats all exponents, and NaNs with payloads.
    Bits,
    /// A few values, with both zeros, infinities, NaNs and the ends of the type.
    Ties,
    /// As `Ties`, and a third of them missing.
    Masked,
    /// From 0 to 100.
    Small,
}

pub fn bits_of(dtype: DType, value: f64) -> u64 {
    match dtype {
        F16 => f16::from_f64(value).to_bits().into(),
        BF16 => bf16::from_f64(value).to_bits().into(),
        F32 => (value as f32).to_bits().into(),
        F64 => value.to_bits(),
        Bool => (value != 0.0).into(),
        _ => value as i64 as u64 & ones(dtype),
    }
}

fn ones(dtype: DType) -> u64 {
    if dtype == Bool { 1 } else { u64::MAX >> (64 - 8 * dtype.size()) }
}

fn integer(dtype: DType, bits: u64) -> i128 {
    let unused = 64 - 8 * dtype.size();
    if dtype.is_signed_integer() { ((bits << unused) as i64 >> unused).into() } else { bits.into() }
}

pub fn value(dtype: DType, bits: u64) -> f64 {
    match dtype {
        F16 => f16::from_bits(bits as u16).to_f64(),
        BF16 => bf16::from_bits(bits as u16).to_f64(),
        F32 => f32::from_bits(bits as u32).into(),
        F64 => f64::from_bits(bits),
        _ => integer(dtype, bits) as f64,
    }
}

/// Numbers in either direction, then NaNs, then what is missing.
pub fn compare(dtype: DType, a: Cell, b: Cell, descending: bool) -> Ordering {
    let class = |cell: Cell| cell.map_or(2, |bits| u8::from(value(dtype, bits).is_nan()));
    let (Some(x), Some(y), 0, 0) = (a, b, class(a), class(b)) else { return class(a).cmp(&class(b)) };
    let order = match dtype.is_float() {
        true => value(dtype, x).partial_cmp(&value(dtype, y)).unwrap(),
        false => integer(dtype, x).cmp(&integer(dtype, y)),
    };
    if descending { order.reverse() } else { order }
}

impl Plain {
    pub fn random(rng: &mut StdRng, dtype: DType, shape: &[usize], draw: Draw) -> Plain {
        let (all, top) = (ones(dtype), ones(dtype) ^ ones(dtype) >> 1);
        let special = [0.0, -0.0, 1.0, -1.0, 7.0, 2.5, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
        let ties = [&special.map(|value| bits_of(dtype, value))[..], &[all, top, all ^ top, 1]].concat();
        let mut cell = || match draw {
            Draw::Bits => Some(rng.random::<u64>() & all),
            Draw::Small => Some(bits_of(dtype, rng.random_range(0..100).into())),
            Draw::Masked if rng.random_ratio(1, 3) => None,
            _ => Some(ties[rng.random_range(0..ties.len())]),
        };
        Plain { dtype, shape: shape.to_vec(), cells: (0..shape.iter().product()).map(|_: usize| cell()).collect() }
    }

    /// Indices within an axis; for a signed type, half of them count from its end.
    pub fn indices(rng: &mut StdRng, dtype: DType, shape: &[usize], extent: usize) -> Plain {
        let most = (extent as i64).min((ones(dtype) >> 1) as i64);
        let least = if dtype.is_signed_integer() { -most } else { 0 };
        let cells =
            (0..shape.iter().product()).map(|_: usize| Some(rng.random_range(least..most) as u64 & ones(dtype)));
        Plain { dtype, shape: shape.to_vec(), cells: cells.collect() }
    }

    pub fn position(&self, at: usize, extent: usize) -> Option<usize> {
        self.cells[at].map(|bits| integer(self.dtype, bits).rem_euclid(extent as i128) as usize)
    }

    /// Missing elements hold bits that no result may show.
    pub fn on(&self, ctx: &Context) -> Result<DynArray> {
        let stored =
            self.cells.iter().flat_map(|cell| cell.unwrap_or(1).to_le_bytes().into_iter().take(self.dtype.size()));
        let array = ctx.array_from_bytes(self.dtype, &self.shape, &Vec::from_iter(stored))?;
        match self.cells.contains(&None) {
            true => array
                .with_mask(ctx.array(Vec::from_iter(self.cells.iter().map(Option::is_some)))?.reshape(&self.shape)?),
            false => Ok(array),
        }
    }

    /// The same elements as a view that runs against its memory.
    pub fn turned_on(&self, ctx: &Context) -> Result<DynArray> {
        self.on(ctx)?.flip(0)?.transpose()?.copy()?.transpose()?.flip(0)
    }

    pub fn read(array: impl AsRef<DynArray>) -> Result<Plain> {
        let array = array.as_ref();
        let (bytes, has_value) = (array.unmasked().to_bytes().wait()?, array.has_value()?.to_vec().wait()?);
        let bits = bytes
            .chunks(array.dtype().size())
            .map(|bytes| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)));
        let cells = bits.zip(has_value).map(|(bits, has_value)| has_value.then_some(bits)).collect();
        Ok(Plain { dtype: array.dtype(), shape: array.shape().to_vec(), cells })
    }

    /// The row-major indices of the elements of each line along an axis.
    pub fn lines(shape: &[usize], axis: usize) -> Vec<Vec<usize>> {
        let (outer, inner): (usize, usize) = (shape[..axis].iter().product(), shape[axis + 1..].iter().product());
        let line = |number: usize| {
            (0..shape[axis]).map(|at| (number / inner * shape[axis] + at) * inner + number % inner).collect()
        };
        (0..outer * inner).map(line).collect()
    }

    /// What `map` makes of each line, given its number. Each result has `len` cells.
    pub fn map_lines(&self, axis: usize, dtype: DType, len: usize, map: impl Fn(usize, &[Cell]) -> Vec<Cell>) -> Plain {
        let mut shape = self.shape.clone();
        shape[axis] = len;
        let mut cells = vec![None; shape.iter().product()];
        for (number, (from, to)) in
            Plain::lines(&self.shape, axis).into_iter().zip(Plain::lines(&shape, axis)).enumerate()
        {
            let line = map(number, &Vec::from_iter(from.into_iter().map(|at| self.cells[at])));
            to.into_iter().zip(line).for_each(|(at, cell)| cells[at] = cell);
        }
        Plain { dtype, shape, cells }
    }

    /// Fails with the first difference. A GPU need not keep the payload of a half-precision NaN in an expression.
    #[track_caller]
    pub fn check(&self, found: impl AsRef<DynArray>, case: impl std::fmt::Debug) {
        let found = Plain::read(found).unwrap_or_else(|error| panic!("{case:?}: {error}"));
        assert_eq!((found.dtype, &found.shape), (self.dtype, &self.shape), "{case:?}");
        let is_half_nan =
            |cell: Cell| self.dtype.size() == 2 && cell.is_some_and(|bits| value(self.dtype, bits).is_nan());
        let differs = |&at: &usize| {
            found.cells[at] != self.cells[at] && !(is_half_nan(found.cells[at]) && is_half_nan(self.cells[at]))
        };
        if let Some(at) = (0..self.cells.len()).find(differs) {
            panic!("{case:?}: element {at} is {:x?}, not {:x?}", found.cells[at], self.cells[at]);
        }
    }
}
