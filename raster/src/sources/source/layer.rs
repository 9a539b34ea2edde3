//! One band or expression of a source.

use std::sync::Arc;

use treefold::DType;

use super::{Parts, Resampling};
use crate::expression::{Operand, Program, Reach, Resolution, Role, Stage, Unit};
use crate::geo::ground::Ground;
use crate::geo::lengths::{length_unit, name_of_length};
use crate::sources::raster::Scaling;
use crate::{Crs, Error, Raster, Result, Window};

/// One band, or one expression.
#[derive(Clone, Debug)]
pub struct Layer {
    name: String,
    band: Option<usize>,
    pub(crate) taps: Vec<Tap>,
    /// What is computed from the taps. Without it, the layer is its one tap as stored.
    pub(crate) program: Option<Arc<Program>>,
    formula: Option<Arc<Formula>>,
    /// The pixels of the finest grid, across and down, in one pixel of the values.
    pub(crate) pixel: [usize; 2],
    /// The same in the pixel whose place and area count. It stays where the values are repeated on a finer grid.
    pub(crate) placed_pixel: [usize; 2],
    pub(super) unscale: bool,
}

/// An expression as it was given, kept so that it can be compiled again when its inputs change.
#[derive(Debug)]
pub(super) struct Formula {
    pub names: Vec<String>,
    pub expression: String,
    pub condition: Option<String>,
}

/// A band that a layer reads.
#[derive(Clone, Debug)]
pub(crate) struct Tap {
    pub raster: Raster,
    /// From 0.
    pub band: usize,
    /// The pixels of the finest grid, across and down, that one of the band's covers.
    pub factors: [usize; 2],
    /// Whether the last pixels of the values overhang the band, which has no value there.
    falls_short: bool,
    resampling: Option<Resampling>,
}

impl Tap {
    pub(super) fn new(raster: &Raster, band: usize) -> Self {
        Self { raster: raster.clone(), band, factors: [1, 1], falls_short: false, resampling: None }
    }

    fn scaling(&self) -> Scaling {
        self.raster.0.scalings[self.band]
    }

    /// As it is seen by values whose pixels span `pixel`.
    fn operand(&self, pixel: [usize; 2]) -> Operand {
        let divisor = match self.resampling {
            Some(Resampling::Sum) => ((self.factors[0] / pixel[0]) * (self.factors[1] / pixel[1])).max(1),
            Some(Resampling::Nearest) | None => 1,
        };
        let has_gaps = self.raster.has_gaps() || self.falls_short;
        let stated = length_unit(&self.raster.0.units[self.band]);
        let height_unit = stated.or_else(|| self.raster.grid().crs().and_then(Crs::height_unit));
        Operand {
            dtype: self.raster.dtype(),
            scaling: self.scaling(),
            has_gaps,
            divisor,
            height_unit: height_unit.filter(|metres| !metres.is_nan()),
            has_unknown_unit: stated.is_some_and(f64::is_nan),
        }
    }
}

impl Layer {
    /// `band` counts from 0.
    pub(super) fn of_band(raster: &Raster, band: usize) -> Self {
        let (name, taps) = (raster.name().to_owned(), vec![Tap::new(raster, band)]);
        Self {
            name,
            band: Some(band + 1),
            taps,
            program: None,
            formula: None,
            pixel: [1, 1],
            placed_pixel: [1, 1],
            unscale: false,
        }
    }

    pub(super) fn of_formula(formula: Formula, taps: Vec<Tap>) -> Result<Self> {
        let (name, formula) = (formula.expression.clone(), Some(Arc::new(formula)));
        let mut layer = Self {
            name,
            band: None,
            taps,
            program: None,
            formula,
            pixel: [1, 1],
            placed_pixel: [1, 1],
            unscale: false,
        };
        layer.compile().map(|()| layer)
    }

    /// The name of the raster, or the text of the expression.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of the band, from 1. An expression has none.
    pub fn band(&self) -> Option<usize> {
        self.band
    }

    /// The type of the values.
    pub fn dtype(&self) -> DType {
        self.program.as_ref().map_or_else(|| self.taps[0].raster.dtype(), |program| program.dtype())
    }

    /// The scale and offset that would make physical values of the layer's, if those are stored values of a band
    /// that has them. An expression that only chooses among such values, or takes their mean, keeps them.
    pub fn unapplied_scaling(&self) -> Option<[f64; 2]> {
        let scaling = match &self.program {
            Some(program) => program.unapplied_scaling()?,
            None => self.taps[0].scaling(),
        };
        (scaling != Scaling::NONE).then_some([scaling.scale, scaling.offset])
    }

    /// What a file calls the band that holds the layer, if anything.
    pub(crate) fn band_name(&self) -> Option<String> {
        let Tap { raster, band, .. } = &self.taps[0];
        let name = if self.band.is_some() { &raster.0.band_names[*band] } else { &self.name };
        (!name.is_empty()).then(|| name.clone())
    }

    /// The unit that a file of the layer names, if any.
    pub(crate) fn unit_in(&self, crs: Option<&Crs>) -> Option<String> {
        let unit_of = |Tap { raster, band, .. }: &Tap| raster.0.units[*band].clone();
        match self.to_program().unit(crs.and_then(Crs::height_unit).filter(|&metres| metres != 1.0))? {
            Unit::Metres(metres) => name_of_length(metres).map(str::to_owned),
            Unit::OfInput(input) => {
                let mut values =
                    self.inputs().filter(|(_, role, _)| *role == Role::Value).map(|(.., tap)| unit_of(tap));
                Some(unit_of(&self.taps[input])).filter(|unit| values.all(|other| other.is_empty() || other == *unit))
            }
        }
    }

    pub(crate) fn parts(&self) -> Parts {
        Parts::new(self.pixel)
    }

    /// Whether a sum of the values means anything: no input is repeated unless that was asked for.
    pub(crate) fn has_sum(&self) -> bool {
        self.repeated_inputs().next().is_none()
    }

    fn repeated_inputs(&self) -> impl Iterator<Item = &str> {
        let is_repeated = |tap: &Tap| tap.factors != self.pixel && tap.resampling.is_none();
        self.inputs().filter(move |(_, role, tap)| *role == Role::Value && is_repeated(tap)).map(|(name, ..)| name)
    }

    /// The inputs that its expression or condition names, or that an index takes by their names.
    pub fn used_inputs(&self) -> impl Iterator<Item = &str> {
        self.inputs().filter(|(_, role, _)| *role != Role::Unused).map(|(name, ..)| name)
    }

    /// The inputs that go into an index or a function of terrain, which apply their scales and offsets.
    pub fn indexed_inputs(&self) -> impl Iterator<Item = &str> {
        let is_physical = |index| self.program.as_ref().is_some_and(|it| it.takes_physical_values_of(index));
        self.inputs().enumerate().filter(move |(index, _)| is_physical(*index)).map(|(_, (name, ..))| name)
    }

    /// Whether a value depends on more than the inputs at its pixel: on their neighbours, or on its place. If so, a
    /// part of a raster, taken by itself, does not give the values that it has in the whole.
    pub fn is_spatial(&self) -> bool {
        self.program.as_ref().is_some_and(|program| program.is_spatial())
    }

    /// Whether the values depend on the size of pixels, or on their place on the globe.
    pub fn needs_georeferencing(&self) -> bool {
        self.program.as_ref().is_some_and(|program| program.needs_ground())
    }

    /// That of each tap.
    pub(crate) fn resolutions(&self) -> Vec<Resolution> {
        let of_tap =
            |tap: &Tap| Resolution { pixel: tap.factors, size: [tap.raster.grid().width, tap.raster.grid().height] };
        self.taps.iter().map(of_tap).collect()
    }

    pub(super) fn stages(&self) -> Vec<Stage> {
        let stored = || vec![Stage { reach: Reach::WINDOW, inputs: vec![0], scratch_bytes: 0 }];
        self.program.as_ref().map_or_else(stored, |program| program.stages(&self.resolutions()))
    }

    /// The position of a tap for each time that it is read, with the grid and the halo.
    pub(crate) fn reads(&self) -> impl Iterator<Item = (usize, Reach)> {
        self.stages().into_iter().flat_map(|stage| stage.inputs.into_iter().map(move |input| (input, stage.reach)))
    }

    /// Refuses what compiles, but cannot be right on these inputs.
    pub(super) fn check<'a>(&self, ground: impl Fn() -> &'a Ground) -> Result<()> {
        let Some((formula, program)) = self.formula.as_ref().zip(self.program.as_ref()) else { return Ok(()) };
        program.check()?;
        if !program.is_spatial() {
            return Ok(());
        }
        let refusal = |cause| Error::Invalid(format!("{}: {cause}", self.name));
        program.check_site(&formula.names, &self.resolutions(), ground()).map_err(refusal)?;
        // Without a CRS, distances are in the unit of the heights, whichever that is.
        let Some((function, input)) = program.heights_of_unknown_unit().filter(|_| ground().is_measured()) else {
            return Ok(());
        };
        let (name, Tap { raster, band, .. }) = (&formula.names[input], &self.taps[input]);
        let unit = &raster.0.units[*band];
        Err(refusal(format!(
            "{name} names a unit that is no known length, {unit:?}; multiply it by the metres in that unit, as in \
             {function}({name} * 0.3048), or by 1 if the heights are metres"
        )))
    }

    /// The inputs of an expression.
    pub(super) fn inputs(&self) -> impl Iterator<Item = (&str, Role, &Tap)> {
        self.formula.iter().zip(&self.program).flat_map(|(formula, program)| {
            let inputs = formula.names.iter().zip(&self.taps).enumerate();
            inputs.map(|(index, (name, tap))| (name.as_str(), program.role(index), tap))
        })
    }

    pub(super) fn warnings<'a>(&self, ground: impl Fn() -> &'a Ground) -> Vec<String> {
        let (mut warnings, name) = (Vec::new(), &self.name);
        let measuring = self.program.iter().filter(|program| program.needs_ground());
        warnings.extend(measuring.filter_map(|it| it.doubt_on(ground())).map(|doubt| format!("{name}: {doubt}")));
        if !self.has_sum() {
            let repeated = self.repeated_inputs().collect::<Vec<_>>().join(", ");
            warnings.push(format!(
                "{name}: the coarser pixels of {repeated} are repeated on a finer grid, so a sum has no value until \
                 `resample` says how they are split: sum divides each evenly, and nearest repeats it"
            ));
        }
        let span = |tap: &Tap| tap.raster.grid().extent().scaled(tap.factors).len();
        let values = || self.inputs().filter(|(_, role, _)| *role == Role::Value);
        let least = self.used_taps().map(|(_, tap)| span(tap)).min().unwrap_or(0);
        for (input, ..) in values().filter(|(.., tap)| tap.resampling == Some(Resampling::Sum) && span(tap) > least) {
            warnings
                .push(format!("{name}: the last pixels of {input} overhang a finer input, and that part is left out"));
        }
        if self.program.as_ref().is_some_and(|program| program.hides_a_scaling()) {
            let scaled = self.inputs().filter(|(_, role, tap)| *role != Role::Unused && tap.scaling() != Scaling::NONE);
            let describe = |(name, _, tap): (&str, _, &Tap)| {
                format!("{name} (scale {}, offset {})", tap.scaling().scale, tap.scaling().offset)
            };
            let scaled = scaled.map(describe).collect::<Vec<_>>().join(", ");
            warnings.push(format!(
                "{name}: outside indices, the values of {scaled} are the stored ones; `unscale` gives physical ones"
            ));
        }
        warnings
    }

    /// The taps that are read, with their positions.
    pub(crate) fn used_taps(&self) -> impl Iterator<Item = (usize, &Tap)> {
        self.taps
            .iter()
            .enumerate()
            .filter(|(index, _)| self.program.as_ref().is_none_or(|program| program.reads(*index)))
    }

    /// The program that gives the layer, even if that is a band as stored.
    pub(crate) fn to_program(&self) -> Arc<Program> {
        self.program.clone().unwrap_or_else(|| Arc::new(Program::identity(self.taps[0].operand(self.pixel), false)))
    }

    /// Sets the method of the input that has this name, or of all that have none yet.
    pub(super) fn resample(&mut self, input: Option<&str>, method: Resampling) -> Result<()> {
        let Some(formula) = &self.formula else { return Ok(()) };
        for (name, tap) in formula.names.iter().zip(&mut self.taps) {
            if input.map_or(tap.resampling.is_none(), |input| input == name) {
                tap.resampling = Some(method);
            }
        }
        self.compile()
    }

    /// The layer on a finest grid of which `factors` pixels make one of the present one.
    pub(super) fn refined(mut self, [across, down]: [usize; 2]) -> Self {
        for size in self.taps.iter_mut().map(|tap| &mut tap.factors).chain([&mut self.pixel, &mut self.placed_pixel]) {
            *size = [size[0] * across, size[1] * down];
        }
        self
    }

    /// Gives it a value for each pixel of the finest grid.
    pub(super) fn spread(&mut self) -> Result<()> {
        if self.inputs().any(|(_, role, tap)| role == Role::Value && tap.resampling == Some(Resampling::Sum)) {
            self.placed_pixel = [1, 1];
        }
        self.pixel = [1, 1];
        self.compile()
    }

    /// Prepares for being read anywhere in `extent` of the finest grid.
    pub(super) fn stretch_to(&mut self, extent: Window) -> Result<()> {
        let reaches = |tap: &Tap| tap.raster.grid().extent().scaled(tap.factors).intersection(&extent) == extent;
        self.taps.iter_mut().for_each(|tap| tap.falls_short |= !reaches(tap));
        if self.taps.iter().any(|tap| tap.falls_short) { self.compile() } else { Ok(()) }
    }

    pub(super) fn compile(&mut self) -> Result<()> {
        let operands: Vec<_> = self.taps.iter().map(|tap| tap.operand(self.pixel)).collect();
        let program = match self.formula.as_deref() {
            Some(Formula { names, expression, condition }) => {
                Program::compile(names, &operands, self.unscale, expression, condition.as_deref())?
            }
            None if !self.unscale || operands[0].scaling == Scaling::NONE => return Ok(()),
            None => Program::identity(operands[0], true),
        };
        self.program = Some(Arc::new(program));
        Ok(())
    }
}
