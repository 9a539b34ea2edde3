//! What a program needs beyond the pixels of a window: those around it, and their place on the ground.

use super::Program;
use super::frame::Resolution;
use super::graph::Step;
use super::neighbourhood::{Neighbourhood, Operator};
use super::place::Place;
use crate::geo::ground::Ground;

/// The most pixels of its own by which an input is read around a window.
const FURTHEST: usize = 2048;

impl Neighbourhood {
    /// That of the finest input of its argument, on which it works.
    pub fn resolution(&self, resolutions: &[Resolution]) -> Resolution {
        let inputs = self.argument.inputs.iter().map(|&input| resolutions[input]);
        inputs.min_by_key(|input| input.pixel[0] * input.pixel[1]).expect("an argument has an input")
    }
}

impl Program {
    /// For each input, the pixels of the finest grid, across and down, that are read on each side of a window.
    pub fn halos(&self, resolutions: &[Resolution]) -> Vec<[usize; 2]> {
        let mut halos = vec![[0; 2]; resolutions.len()];
        let mut frames = vec![(&self.schedule, [1, 1], [0, 0])];
        while let Some((schedule, outer, halo)) = frames.pop() {
            for step in schedule.steps(&self.graph) {
                match step {
                    Step::Input(input) => halos[input] = [0, 1].map(|axis| halos[input][axis].max(halo[axis])),
                    Step::Neighbourhood(index) => {
                        let call = &self.graph.neighbourhoods[index];
                        let (pixel, radius) = (call.resolution(resolutions).pixel, call.operator.radius());
                        // A window may start anywhere within a coarser pixel.
                        let grown =
                            |axis: usize| halo[axis] + pixel[axis].saturating_sub(outer[axis]) + radius * pixel[axis];
                        frames.push((&call.argument, pixel, [0, 1].map(grown)));
                    }
                    _ => {}
                }
            }
        }
        halos
    }

    /// Whether its result at a pixel depends on more than the values of the inputs there.
    pub fn is_spatial(&self) -> bool {
        self.schedule.steps(&self.graph).any(|step| matches!(step, Step::Neighbourhood(_) | Step::Place(_)))
    }

    /// Whether it needs the size of pixels, or their place.
    pub fn needs_ground(&self) -> bool {
        self.calls().any(|call| call.operator.measures()) || self.steps().any(|step| matches!(step, Step::Place(_)))
    }

    /// The bytes of the results of its neighbourhoods, and of their arguments, for each pixel.
    pub fn scratch_bytes(&self) -> usize {
        let bytes = |step| match step {
            Step::Neighbourhood(index) => {
                let call = &self.graph.neighbourhoods[index];
                call.dtype.size() + 2 * (self.graph.dtype(call.argument.result.step).size() + 1)
            }
            Step::Place(_) => size_of::<f64>(),
            _ => 0,
        };
        self.steps().map(bytes).sum()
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
            for &input in &call.argument.inputs {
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
        let mut halos = self.halos(resolutions).into_iter().zip(resolutions);
        match halos.any(|(halo, input)| (0..2).any(|axis| halo[axis] / input.pixel[axis] > FURTHEST)) {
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
