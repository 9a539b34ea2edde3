//! Reading the rows of a strip, with what lies beyond the edges.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use crate::exec::{CpuSource, Reader, copy_strided};
use crate::kernels::filter::pad::{Span, spans};
use crate::kernels::filter::pass::Pass;
use crate::kernels::reduce::cpu::{convert, word_of, words_of};
use crate::numeric::{Number, with_number};
use crate::{DType, Scalar};

/// How a task wants its elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Coding {
    Numbers,
    /// As their [`Number::Order`], or its complement, and last of all if they are NaN or missing.
    Orders {
        inverted: bool,
    },
    /// As the twins of the operators have them.
    Words,
}

impl Coding {
    pub(super) fn size(self, dtype: DType) -> usize {
        if self == Coding::Words { 8 } else { dtype.size() }
    }

    /// Not for words.
    fn encode(self, dtype: DType, numbers: &[u8], out: &mut [u8]) {
        match self {
            Coding::Orders { inverted } if inverted || dtype.is_float() => with_number!(dtype, T => {
                convert(cast_slice::<_, T>(numbers), cast_slice_mut(out), move |number| {
                    let order = if inverted { !number.order() } else { number.order() };
                    if Number::is_nan(number) { T::LAST } else { order }
                });
            }),
            _ => out.copy_from_slice(numbers),
        }
    }

    fn of_fill(self, dtype: DType, fill: Option<Scalar>) -> [u64; 1] {
        let (mut number, mut coded, size) = ([0u64], [0u64], dtype.size());
        match fill.map(|value| value.cast_to(dtype)) {
            Some(value) if self == Coding::Words => coded = [word_of(value)],
            Some(value) => {
                cast_slice_mut(&mut number)[..size].copy_from_slice(&value.stored_bytes(dtype));
                self.encode(dtype, &cast_slice(&number)[..size], &mut cast_slice_mut(&mut coded)[..size]);
            }
            None => with_number!(dtype, T => cast_slice_mut(&mut coded)[0] = T::LAST),
        }
        coded
    }
}

pub(super) struct Rows<'a> {
    pass: &'a Pass,
    reader: Reader<'a>,
    coding: Coding,
    spans: Vec<Span>,
    /// The elements of a row.
    len: usize,
    fill: [u64; 1],
    /// The elements and the mask of a span that is reversed or repeated.
    staged: (Vec<u64>, Vec<u8>),
    widened: Vec<u64>,
}

impl<'a> Rows<'a> {
    /// For the results in some `columns`.
    pub(super) fn new(pass: &'a Pass, source: &'a CpuSource<'a>, coding: Coding, columns: Range<usize>) -> Rows<'a> {
        let frame = &pass.frame;
        let (first, len) = (frame.start[1] + columns.start as isize, columns.len() + frame.size[1] - 1);
        let spans = spans(frame.edge, first..first + len as isize, pass.planes.shape()[2]);
        let (reader, fill) = (source.reader(0..0), coding.of_fill(pass.planes.dtype(), frame.fill));
        Rows { pass, reader, coding, spans, len, fill, staged: Default::default(), widened: Vec::new() }
    }

    /// Writes a row, counted from the first that any window has, and its mask if the planes have one.
    pub(super) fn read(&mut self, plane: usize, row: usize, values: &mut [u8], mask: &mut [u8]) {
        let (frame, shape, is_masked) = (&self.pass.frame, self.pass.planes.shape(), self.pass.planes.is_masked());
        let size = self.coding.size(self.pass.planes.dtype());
        let (fill, has_fill) = (self.fill, [u8::from(frame.fill.is_some())]);
        // Each side is its bytes, a position in them, and a step.
        let put = |from: [(&[u8], usize, isize); 2], at: usize, len: usize, values: &mut [u8], mask: &mut [u8]| {
            copy_strided(size, len, from[0], (values, at, 1));
            if is_masked {
                copy_strided(1, len, from[1], (mask, at, 1));
            }
        };
        let constant = [(cast_slice(&fill), 0, 0), (&has_fill[..], 0, 0)];
        let Some(row) = frame.edge.fold(frame.start[0] + row as isize, shape[1]) else {
            return put(constant, 0, self.len, values, mask);
        };
        let row_start = (plane * shape[1] + row) * shape[2];
        for span in 0..self.spans.len() {
            let Span { at, len, from, repeats, period } = self.spans[span];
            let Some((first, step)) = from.map(|(first, step)| (row_start + first, step)) else {
                put(constant, at, len, values, mask);
                continue;
            };
            if (step, repeats) == (1, 1) {
                self.load(first..first + len, &mut values[at * size..], &mut mask[if is_masked { at } else { 0 }..]);
                continue;
            }
            let last = first.wrapping_add_signed(step * (len as isize - 1));
            let (elements, mut staged) = (first.min(last)..first.max(last) + 1, std::mem::take(&mut self.staged));
            staged.0.resize(elements.len(), 0);
            staged.1.resize(elements.len(), 0);
            self.load(elements.clone(), cast_slice_mut(&mut staged.0), &mut staged.1);
            let from = [cast_slice(&staged.0), &staged.1[..]].map(|bytes| (bytes, first - elements.start, step));
            (0..repeats).for_each(|repeat| put(from, at + repeat * period, len, values, mask));
            self.staged = staged;
        }
    }

    fn load(&mut self, elements: Range<usize>, values: &mut [u8], mask: &mut [u8]) {
        let dtype = self.pass.planes.dtype();
        let size = self.coding.size(dtype);
        self.reader.seek(elements.clone());
        while let Some(block) = self.reader.advance() {
            let at = block.start - elements.start;
            let out = &mut values[at * size..][..block.len() * size];
            match self.coding {
                Coding::Words => out.copy_from_slice(cast_slice(words_of(&self.reader, dtype, &mut self.widened))),
                coding => coding.encode(dtype, self.reader.values(0), out),
            }
            if let Some(flags) = self.reader.mask() {
                convert(flags, &mut mask[at..], |flag| u8::from(flag != 0));
            }
        }
    }
}
