//! From steps to the lazy arrays of the kernels.

use std::collections::HashMap;

use treefold::{DynArray, Operand, Result};

use super::Program;
use super::focal::gaussian;
use super::frame::{Frame, Site, padded};
use super::graph::{Graph, Id, Step};
use super::neighbourhood::{Neighbourhood, Operator};
use super::schedule::Schedule;
use crate::geo::area::Area;

/// The arrays of the steps of one frame.
struct Evaluation<'a> {
    site: &'a Site<'a>,
    graph: &'a Graph,
    frame: &'a Frame,
    /// The pixels whose places count.
    pixel: [usize; 2],
    /// Constants have none, nor have steps that are no longer needed.
    arrays: HashMap<Id, DynArray>,
}

impl Program {
    /// An area of the finest grid as a lazy array, masked where it has no value.
    pub fn evaluate(&self, site: &Site, area: Area) -> Result<DynArray> {
        let (graph, frame) = (&self.graph, &Frame { area, pixel: [1, 1] });
        Evaluation { site, graph, frame, pixel: site.pixel, arrays: HashMap::new() }.run(&self.schedule)
    }
}

impl Evaluation<'_> {
    fn run(mut self, schedule: &Schedule) -> Result<DynArray> {
        for &id in schedule.last_use.keys() {
            let step = self.graph.steps[id];
            if let Some(array) = self.step(step)? {
                self.arrays.insert(id, array);
            }
            // A long expression is computed in parts, whose results should not all be held at once.
            for operand in step.operands().filter(|operand| schedule.last_use[operand] == id) {
                self.arrays.remove(&operand);
            }
        }
        let whole = |id| self.array(id)?.broadcast_to(self.frame.area.shape());
        let values = whole(schedule.result.step)?;
        match schedule.result.valid {
            Some(valid) => values.with_mask(whole(valid)?),
            None => Ok(values),
        }
    }

    fn step(&self, step: Step) -> Result<Option<DynArray>> {
        Ok(Some(match step {
            Step::Constant(..) => return Ok(None),
            Step::Input(input) => (self.site.read)(input, self.frame)?,
            Step::Neighbourhood(index) => self.neighbourhood(&self.graph.neighbourhoods[index])?,
            Step::Place(place) => {
                let own = self.frame.on(self.pixel);
                self.frame.repeating(place.of(&own, self.site)?, &own)?
            }
            Step::Samples(input) => self.array(input)?.unmasked(),
            Step::Present(input) => self.array(input)?.has_value()?.into_dyn(),
            Step::Cast(value, dtype) => self.array(value)?.cast_to(dtype)?,
            Step::Unary(op, value) => op.apply(&self.array(value)?)?,
            Step::Binary(op, a, b) => self.pair(a, b).and_then(|[a, b]| op.apply(a, b))?,
            Step::Select(condition, a, b) => self.pair(a, b).and_then(|[a, b]| self.array(condition)?.select(a, b))?,
        }))
    }

    /// Its argument is computed on its own grid, as far around our frame as it looks and that grid goes.
    fn neighbourhood(&self, call: &Neighbourhood) -> Result<DynArray> {
        let Self { site, graph, .. } = *self;
        let resolution = call.resolution(site.resolutions);
        let (own, pixel) = (self.frame.on(resolution.pixel), resolution.pixel);
        let around = own.area.grown([call.operator.radius(); 2]);
        let wraps = site.ground().period(pixel[0]).is_some();
        let frame = &Frame { area: around.clipped_to(resolution.size, wraps), pixel };
        if frame.area.is_empty() {
            let nothing = site.context.full_dyn(call.dtype, &[], false)?.with_mask(site.context.full([], false)?)?;
            return nothing.broadcast_to(self.frame.area.shape());
        }
        let argument = Evaluation { site, graph, frame, pixel, arrays: HashMap::new() }.run(&call.argument)?;
        let argument = padded(argument, &frame.area, &around)?;
        let values = match call.operator {
            Operator::Terrain(terrain) => {
                let heights = argument.filled(f32::NAN)?.eval()?;
                let values = terrain.apply(&heights, call.height_unit.unwrap_or(1.0), &own, site)?;
                values.eval()?.with_nodata(f32::NAN)?.cast_to(call.dtype)?
            }
            Operator::Focal(statistic, side) => statistic.apply(&argument, side, call.dtype)?,
            Operator::Gaussian(sigma) => gaussian(&argument, sigma, call.dtype)?,
        };
        self.frame.repeating(values, &own)
    }

    fn array(&self, id: Id) -> Result<DynArray> {
        match self.graph.steps[id] {
            Step::Constant(value, dtype) => self.site.context.full_dyn(dtype, &[], value),
            _ => Ok(self.arrays[&id].clone()),
        }
    }

    /// Two operands of one type. A constant travels as a scalar, if the other gives it that type.
    fn pair(&self, a: Id, b: Id) -> Result<[Operand; 2]> {
        Ok(match (self.graph.steps[a], self.graph.steps[b]) {
            (_, Step::Constant(value, _)) => [self.array(a)?.into(), value.into()],
            (Step::Constant(value, _), _) => [value.into(), self.array(b)?.into()],
            _ => [self.array(a)?.into(), self.array(b)?.into()],
        })
    }
}
