//! What a program needs beyond the pixels of a window: those around it, and their place on the ground.

use super::Program;
use super::frame::Resolution;
use super::graph::Step;
use super::neighbourhood::{Neighbourhood, Operator};
use super::place::Place;
use crate::Window;
use crate::geo::area::Area;
use crate::geo::ground::Ground;

/// The most pixels of its own by which an input is read around a window.
const FURTHEST: usize = 2048;

/// The pixels of some grid that are needed for each window of the finest one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Reach {
    /// The pixels of the finest grid, across and down, in one of that grid.
    pub pixel: [usize; 2],
    /// Its own pixels, across and down, on each side of those that the window touches.
    pub halo: [usize; 2],
}

/// What runs on one area: the expression itself, or the argument of one of its neighbourhoods.
pub(crate) struct Stage {
    pub reach: Reach,
    /// The inputs that are read there.
    pub inputs: Vec<usize>,
    /// For each pixel, the bytes that are computed and held there.
    pub scratch_bytes: usize,
}

impl Reach {
    /// The window and no more.
    pub const WINDOW: Self = Self { pixel: [1, 1], halo: [0, 0] };

    pub fn around(self, window: Window) -> Area {
        Area::from(window).covered_by(self.pixel).grown(self.halo)
    }

    /// What a neighbourhood of this radius, on a grid of this pixel, needs for all of ours.
    fn widened(self, pixel: [usize; 2], radius: usize) -> Self {
        Self { pixel, halo: [0, 1].map(|axis| (self.halo[axis] * self.pixel[axis]).div_ceil(pixel[axis]) + radius) }
    }
}

impl Neighbourhood {
    /// That of the finest input of its argument, on which it works.
    pub fn resolution(&self, resolutions: &[Resolution]) -> Resolution {
        let inputs = self.named_inputs.iter().map(|&input| resolutions[input]);
        inputs.min_by_key(|input| input.pixel[0] * input.pixel[1]).expect("an argument has an input")
    }
}

impl Program {
    pub fn stages(&self, resolutions: &[Resolution]) -> Vec<Stage> {
        let (mut stages, mut waiting) = (Vec::new(), vec![(&self.schedule, Reach::WINDOW, 0)]);
        while let Some((schedule, reach, scratch_bytes)) = waiting.pop() {
            let mut stage = Stage { reach, inputs: Vec::new(), scratch_bytes };
            for step in schedule.steps(&self.graph) {
                match step {
                    Step::Input(input) => stage.inputs.push(input),
                    Step::Place(_) => stage.scratch_bytes += size_of::<f64>(),
                    Step::Neighbourhood(index) => {
                        let call = &self.graph.neighbourhoods[index];
                        stage.scratch_bytes += call.dtype.size();
                        // The argument and its mask, as computed and as padded.
                        let bytes = 2 * (self.graph.dtype(call.argument.result.step).size() + 1);
                        let wider = reach.widened(call.resolution(resolutions).pixel, call.operator.radius());
                        waiting.push((&call.argument, wider, bytes));
                    }
                    _ => {}
                }
            }
            stages.push(stage);
        }
        stages
    }

    /// Whether its result at a pixel depends on more than the values of the inputs there.
    pub fn is_spatial(&self) -> bool {
        self.schedule.steps(&self.graph).any(|step| matches!(step, Step::Neighbourhood(_) | Step::Place(_)))
    }

    /// Whether it needs the size of pixels, or their place.
    pub fn needs_ground(&self) -> bool {
        self.calls().any(|call| call.operator.measures()) || self.steps().any(|step| matches!(step, Step::Place(_)))
    }

    /// A function that would compare distances with heights in a unit that is not known, and the input that has it.
    pub fn heights_of_unknown_unit(&self) -> Option<(&'static str, usize)> {
        self.calls().find_map(|call| Some((call.operator.name(), call.unconverted_input?)))
    }

    /// Says why it cannot be right on these inputs, if it cannot.
    pub fn check_site(&self, names: &[String], resolutions: &[Resolution], ground: &Ground) -> Result<(), String> {
        for step in self.steps() {
            let Step::Place(place) = step else { continue };
            let checked =
                if matches!(place, Place::PixelArea) { ground.check_globe() } else { ground.check_meridians() };
            checked.map_err(|cause| format!("{} needs a place on the globe, but {cause}", place.name()))?;
        }
        for call in self.calls() {
            let (name, pixel) = (call.operator.name(), call.resolution(resolutions).pixel);
            if call.operator.measures() {
                ground.check_steps().map_err(|cause| format!("{name} needs the size of a pixel, but {cause}"))?;
            }
            for &input in &call.named_inputs {
                let (own, input_name) = (resolutions[input].pixel, &names[input]);
                if !(own[0].is_multiple_of(pixel[0]) && own[1].is_multiple_of(pixel[1])) {
                    return Err(format!("the pixels of {input_name} are no whole multiple of the finest in {name}"));
                }
                if own != pixel && matches!(call.operator, Operator::Terrain(_)) {
                    return Err(format!(
                        "{name} would see steps where the coarser pixels of {input_name} are repeated; give it inputs \
                         of one resolution, and mix the others with its result"
                    ));
                }
                if self.graph.operands[input].divisor > 1 && call.divides && call.operator.takes_heights() {
                    return Err(format!("{name} takes the heights of {input_name}, which `resample` sum would divide"));
                }
            }
        }
        match self.stages(resolutions).iter().flat_map(|stage| stage.reach.halo).any(|halo| halo > FURTHEST) {
            true => Err(format!("its neighbourhoods together reach further than {FURTHEST} pixels")),
            false => Ok(()),
        }
    }

    /// What is assumed about distances and heights, and might be wrong.
    pub fn doubt_on(&self, ground: &Ground) -> Option<&'static str> {
        let mut measuring = self.calls().filter(|call| call.operator.measures()).peekable();
        measuring.peek()?;
        let in_feet = "x and y are not in metres, and the heights name no unit, so they are taken to be metres; if \
                       they are feet, multiply them by 0.3048, with `unscale` if they have a scale";
        let lacks_unit = measuring.any(|call| call.height_unit.is_none());
        ground.doubt().or((lacks_unit && ground.has_other_unit()).then_some(in_feet))
    }

    fn calls(&self) -> impl Iterator<Item = &Neighbourhood> {
        self.steps().filter_map(|step| match step {
            Step::Neighbourhood(index) => Some(&self.graph.neighbourhoods[index]),
            _ => None,
        })
    }

    /// All that run, on any area.
    fn steps(&self) -> impl Iterator<Item = Step> {
        let mut waiting: Vec<Step> = self.schedule.steps(&self.graph).collect();
        std::iter::from_fn(move || {
            let step = waiting.pop()?;
            if let Step::Neighbourhood(index) = step {
                waiting.extend(self.graph.neighbourhoods[index].argument.steps(&self.graph));
            }
            Some(step)
        })
    }
}
