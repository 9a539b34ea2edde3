//! Any operator: its twin takes each member of the windows in turn, for a row of them at once.

use bytemuck::{cast_slice, cast_slice_mut};

use super::rings::Neighbours;
use super::rows::Coding;
use super::{Plan, RowFilter};
use crate::Result;
use crate::cpu::split;
use crate::kernels::filter::pass::Pass;
use crate::kernels::reduce::Operator;
use crate::kernels::reduce::cpu::Columns;

/// The states of so many windows stay in the first-level cache.
const WINDOWS_AT_ONCE: usize = 256;

pub(super) struct AnyOperator<'a> {
    pass: &'a Pass,
    operator: &'a Operator,
    members: Vec<[usize; 2]>,
}

impl<'a> AnyOperator<'a> {
    pub(super) fn new(pass: &'a Pass, operator: &'a Operator, members: Vec<[usize; 2]>) -> Result<AnyOperator<'a>> {
        operator.check_cpu().map(|()| AnyOperator { pass, operator, members })
    }
}

impl Plan for AnyOperator<'_> {
    fn coding(&self) -> Coding {
        Coding::Words
    }

    fn start(&self, columns: usize) -> Result<Box<dyn RowFilter + '_>> {
        let neighbours = Neighbours::new(8, self.pass.frame.size, columns, self.pass.planes.is_masked())?;
        Ok(Box::new(Reducing { plan: self, neighbours, states: Columns::default(), results: vec![0; columns] }))
    }
}

struct Reducing<'a> {
    plan: &'a AnyOperator<'a>,
    neighbours: Neighbours,
    states: Columns,
    results: Vec<u64>,
}

impl RowFilter for Reducing<'_> {
    fn room(&mut self, row: usize) -> (&mut [u8], &mut [u8]) {
        self.neighbours.room(row)
    }

    fn advance(&mut self, row: usize) -> Option<&[u8]> {
        let AnyOperator { pass, operator, members } = self.plan;
        let positions = self.neighbours.positions(row, members)?;
        let (words, mask) = (cast_slice::<_, u64>(self.neighbours.values.bytes()), self.neighbours.mask.bytes());
        for windows in split(0..self.results.len(), WINDOWS_AT_ONCE) {
            self.states.reset(operator, windows.len());
            for ([row, column], [value, flag]) in members.iter().zip(&positions) {
                let flags = pass.planes.is_masked().then(|| &mask[flag + windows.start..][..windows.len()]);
                let index = row * pass.frame.size[1] + column;
                self.states.add_row(operator, index, &words[value + windows.start..][..windows.len()], flags);
            }
            self.states
                .finish(operator, &mut cast_slice_mut(&mut self.results)[windows.start * operator.result.size()..]);
        }
        Some(cast_slice(&self.results))
    }
}
