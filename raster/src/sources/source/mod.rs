//! What a job works on: bands and expressions, on one grid.

mod feed;
mod layer;
mod parts;
mod resampling;
mod windows;

use std::sync::{Arc, OnceLock};

pub(crate) use self::feed::Feed;
pub use self::layer::Layer;
use self::layer::{Formula, Tap};
pub(crate) use self::parts::Parts;
pub use self::resampling::Resampling;
use crate::expression::Role;
use crate::geo::bbox::Crop;
use crate::geo::ground::Ground;
use crate::{Error, Grid, Raster, Result};

/// The pixels that may be read for values of which a finer raster covers less than a quarter.
const MOST_OVERHANG: usize = 1 << 26;

/// A band under the name by which an expression knows it.
#[derive(Clone, Debug)]
pub struct Input {
    name: String,
    raster: Raster,
    band: usize,
}

impl Input {
    /// `band` counts from 1.
    pub fn new(name: &str, raster: &Raster, band: usize) -> Self {
        Self { name: name.to_owned(), raster: raster.clone(), band }
    }
}

/// Layers of pixels on one grid. Nothing is read or computed until a [`Job`](crate::Job) runs on it.
#[derive(Clone, Debug)]
pub struct Source {
    /// The grid of the values, before any box.
    whole: Grid,
    /// The part of `whole` that is wanted.
    crop: Crop,
    grid: Grid,
    /// The grid of the finest raster. Windows are counted in its pixels, and may overhang it as `whole` does.
    finest: Grid,
    /// That of `finest`, once something needs it.
    ground: Arc<OnceLock<Ground>>,
    /// Its pixels, across and down, in one of `whole`.
    split: [usize; 2],
    pub(crate) layers: Vec<Layer>,
}

/// A grid, and the name by which messages know it.
type NamedGrid<'a> = (&'a str, &'a Grid);

impl Source {
    /// A layer for each of `bands`, counted from 1. No bands stand for all.
    pub fn bands(raster: &Raster, bands: &[usize]) -> Result<Self> {
        let layers = raster.band_indices(bands)?.into_iter().map(|band| Layer::of_band(raster, band));
        Ok(Self::new(raster.grid(), layers.collect()))
    }

    /// One layer: `expression` over the inputs, with no value where `condition` does not hold.
    ///
    /// It lies on the finest grid of the inputs that `expression` names. A finer input of `condition` keeps a share
    /// of each such pixel. The inputs that either names must be aligned, with pixels that are a whole multiple of the
    /// finest in size; the others change nothing.
    ///
    /// Values are the stored ones, but a named index applies what its arguments lack of their bands' scale and offset.
    /// If they hold other arithmetic on such bands, a job refuses the source unless it is [unscaled](Self::unscaled).
    ///
    /// ```
    /// # use treefold::DType;
    /// # use treefold_raster::{Input, Raster, Source};
    /// let scene = Raster::from_array("scene", DType::U8, [2, 1, 2], vec![10, 20, 30, 80])?;
    /// let inputs = [Input::new("red", &scene, 1), Input::new("nir", &scene, 2)];
    /// let ndvi = Source::expression(&inputs, "(nir - red) / (nir + red)", Some("nir > 50"))?;
    /// assert_eq!(ndvi.layers()[0].dtype(), DType::F32);
    /// # Ok::<(), treefold_raster::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Expression`] points at a mistake; [`Error::GridMismatch`] shows two grids that do not fit.
    pub fn expression(inputs: &[Input], expression: &str, condition: Option<&str>) -> Result<Self> {
        let first =
            inputs.first().ok_or_else(|| Error::Invalid("an expression needs at least one input".to_owned()))?;
        let formula = Formula {
            names: inputs.iter().map(|input| input.name.clone()).collect(),
            expression: expression.to_owned(),
            condition: condition.map(str::to_owned),
        };
        let tap = |Input { raster, band, .. }: &Input| Ok(Tap::new(raster, raster.band_indices(&[*band])?[0]));
        let mut layer = Layer::of_formula(formula, inputs.iter().map(tap).collect::<Result<_>>()?)?;

        let grids = inputs.iter().map(|input| (input.raster.name(), input.raster.grid()));
        let grids: Vec<_> = grids.zip(layer.inputs().map(|(_, role, _)| role)).collect();
        let finest_of = |role| grids.iter().filter(|it| it.1 == role).map(|it| it.0).reduce(finer);
        let values = finest_of(Role::Value).or(finest_of(Role::Condition));
        let values = values.unwrap_or((first.raster.name(), first.raster.grid()));
        let finest = finest_of(Role::Condition).map_or(values, |condition| finer(values, condition));
        for (tap, &(grid, role)) in layer.taps.iter_mut().zip(&grids).filter(|(_, it)| it.1 != Role::Unused) {
            tap.factors = align(grid, finest)?;
            if role == Role::Value && values.1 != finest.1 {
                align(grid, values)?;
            }
        }
        let split = split(values, finest)?;
        (layer.pixel, layer.placed_pixel) = (split, split);
        layer.stretch_to(values.1.extent().scaled(split))?;
        Ok(Self { finest: finest.1.clone(), split, ..Self::new(values.1, vec![layer]) })
    }

    fn new(grid: &Grid, layers: Vec<Layer>) -> Self {
        let crop = Crop::of(grid.extent());
        let (whole, finest, ground) = (grid.clone(), grid.clone(), Arc::default());
        Self { whole, crop, grid: grid.clone(), finest, ground, split: [1, 1], layers }
    }

    /// Applies each band's scale and offset, in f64, after nodata and before any expression.
    pub fn unscaled(mut self) -> Result<Self> {
        for layer in &mut self.layers {
            layer.unscale = true;
            layer.compile()?;
        }
        Ok(self)
    }

    /// Says how the input of this name comes onto a finer grid, or with no name, how all do that have no method yet.
    /// An expression that mixes resolutions has a sum only once each coarser input has one. A condition sees its
    /// inputs as they are.
    ///
    /// ```
    /// # use treefold::{Context, DType, Device, Wait};
    /// # use treefold_raster::{Input, Job, Raster, Resampling, Source, StatsOptions, Transform};
    /// # let job = Job::new(&Context::new(Device::Cpu).wait()?);
    /// let pixels_of = |size| Transform::from_gdal([0.0, size, 0.0, 0.0, 0.0, -size]);
    /// let people = Raster::from_array("people", DType::U8, [1, 1, 1], vec![80])?.with_transform(pixels_of(2.0));
    /// let wet = Raster::from_array("wet", DType::U8, [1, 2, 2], vec![1, 0, 0, 0])?.with_transform(pixels_of(1.0));
    /// let flooded = Source::expression(&[Input::new("p", &people, 1), Input::new("w", &wet, 1)], "p * w", None)?;
    /// assert_eq!(job.stats(&flooded, &StatsOptions::new())?[0].sum(), None);
    /// let flooded = flooded.resampled(Some("p"), Resampling::Sum)?;
    /// assert_eq!(job.stats(&flooded, &StatsOptions::new())?[0].sum(), Some(20.0));
    /// # Ok::<(), treefold_raster::Error>(())
    /// ```
    ///
    /// # Errors
    /// If no input has this name, or the expression needs integers of an input that is divided.
    pub fn resampled(mut self, input: Option<&str>, method: Resampling) -> Result<Self> {
        let is_known = |input| self.layers.iter().flat_map(Layer::inputs).any(|(name, ..)| name == input);
        if let Some(input) = input.filter(|&input| !is_known(input)) {
            return Err(Error::Invalid(format!("{}: there is no input named {input} to resample", self.name())));
        }
        self.layers.iter_mut().try_for_each(|layer| layer.resample(input, method))?;
        Ok(self)
    }

    /// Keeps the pixels whose centres lie in `[left, bottom, right, top]`, given in the coordinates of the grid.
    /// Boxes that share an edge share no pixel.
    ///
    /// Longitudes wrap: the box runs east from `left`, which may be greater than `right`, and holds no longitude
    /// twice. The result then starts at `left`, whatever range of longitudes the grid has.
    ///
    /// # Errors
    /// If the box holds no pixel or is inside out, or the grid is rotated.
    pub fn within(self, bounds: [f64; 4]) -> Result<Self> {
        self.whole.require_affine(self.name())?;
        let fault = match self.whole.crop_of(bounds).map(|crop| crop.intersection(&self.crop)) {
            Ok(crop) if crop.is_empty() => "holds no pixel of",
            Ok(crop) => return Ok(self.cropped(crop)),
            Err(fault) => fault,
        };
        Err(Error::Invalid(format!("{}: the box {bounds:?} {fault} {}", self.name(), self.grid)))
    }

    fn cropped(self, crop: Crop) -> Self {
        Self { grid: crop.grid_on(&self.whole), crop, ..self }
    }

    /// The layers of both sources, ours first, on the finer of their grids and within both their boxes. Each layer is
    /// still counted in its own pixels.
    pub fn join(&self, other: &Self) -> Result<Self> {
        let [ours, theirs] = [self, other].map(|source| (source.name(), &source.whole));
        let whole = finer(ours, theirs);
        let (ours, theirs) = (self.crop.scaled(align(ours, whole)?), other.crop.scaled(align(theirs, whole)?));
        // The first decides where the longitudes start.
        let crop = if self.grid == self.whole { theirs.intersection(&ours) } else { ours.intersection(&theirs) };
        let crop = crop.intersection(&Crop::of(whole.1.extent()));
        if crop.is_empty() {
            return Err(Error::Invalid(format!("{} and {} share no pixel", self.name(), other.name())));
        }
        self.stacked(other, whole, crop)
    }

    /// All sources [joined](Self::join), in their order.
    pub fn join_all(sources: &[Self]) -> Result<Self> {
        match sources {
            [] => Err(Error::Invalid("there is no raster to take layers from".to_owned())),
            [only] => Ok(only.clone()),
            // By halves, since a join copies the layers.
            _ => Self::join_all(&sources[..sources.len() / 2])?.join(&Self::join_all(&sources[sources.len() / 2..])?),
        }
    }

    /// Our layers and then those of weights or labels, which change neither the grid nor the box.
    #[cfg(feature = "zones")]
    pub(crate) fn accompanied_by(&self, other: &Self) -> Result<Self> {
        self.stacked(other, (self.name(), &self.whole), self.crop.clone())
    }

    fn stacked(&self, other: &Self, whole: NamedGrid, crop: Crop) -> Result<Self> {
        let finest = finer((self.name(), &self.finest), (other.name(), &other.finest));
        let mut layers = Vec::new();
        for source in [self, other] {
            let factors = align((source.name(), &source.finest), finest)?;
            layers.extend(source.layers.iter().cloned().map(|layer| layer.refined(factors)));
        }
        let split = split(whole, finest)?;
        layers.iter_mut().try_for_each(|layer| layer.stretch_to(whole.1.extent().scaled(split)))?;
        Ok(Self { finest: finest.1.clone(), split, ..Self::new(whole.1, layers) }.cropped(crop))
    }

    /// The source with a value for each pixel of its finest raster, as a file must hold it.
    pub(crate) fn on_finest_grid(&self) -> Result<Self> {
        let mut layers = self.layers.clone();
        layers.iter_mut().filter(|layer| layer.pixel != [1, 1]).try_for_each(Layer::spread)?;
        let crop = self.crop.scaled(self.split).intersection(&Crop::of(self.finest.extent()));
        Ok(Self::new(&self.finest, layers).cropped(crop))
    }

    /// Refuses an index whose arguments leave their scale in doubt, which unscaling would have mended, and what needs
    /// more of the grids than they have.
    pub(crate) fn check(&self) -> Result<()> {
        self.layers.iter().try_for_each(|layer| layer.check(|| self.ground()))
    }

    pub(crate) fn ground(&self) -> &Ground {
        self.ground.get_or_init(|| Ground::of(&self.finest))
    }

    /// The source without its box.
    #[cfg(feature = "zones")]
    pub(crate) fn uncropped(&self) -> Self {
        self.clone().cropped(Crop::of(self.whole.extent()))
    }

    /// What the user should know of the figures, as sentences: that a sum has no value, or that an expression works
    /// on stored values. They name options in backquotes. The rasters have [their own](Raster::warnings).
    pub fn warnings(&self) -> Vec<String> {
        self.layers.iter().flat_map(|layer| layer.warnings(|| self.ground())).collect()
    }

    /// The grid of the values.
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// The layers, of which there is at least one.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    pub(crate) fn name(&self) -> &str {
        self.layers[0].name()
    }
}

/// The grid with more pixels, or else the first.
fn finer<'a>(first: NamedGrid<'a>, second: NamedGrid<'a>) -> NamedGrid<'a> {
    if second.1.extent().len() > first.1.extent().len() { second } else { first }
}

/// As [`align`], for values that are read in the pixels of the finest grid, also where they overhang it.
fn split(values: NamedGrid, finest: NamedGrid) -> Result<[usize; 2]> {
    let [across, down] = align(values, finest)?;
    // They overhang by less than a pixel, so only a pixel that is larger than the finest grid passes this.
    let most = finest.1.extent().len().saturating_mul(4).max(MOST_OVERHANG);
    if values.1.extent().len().saturating_mul(across).saturating_mul(down) > most {
        let (coarse, fine) = (values.0, finest.0);
        return Err(Error::GridMismatch(format!("{fine} covers too little of one pixel of {coarse} to share it out")));
    }
    Ok([across, down])
}

/// How many pixels of the second grid, across and down, make one of the first.
fn align((name, grid): NamedGrid, (fine_name, fine): NamedGrid) -> Result<[usize; 2]> {
    if grid == fine {
        return Ok([1, 1]);
    }
    grid.factors_over(fine).map_err(|cause| {
        Error::GridMismatch(format!(
            "the rasters are not on one grid: {cause}\n  {fine_name}: {fine}\n  {name}: {grid}"
        ))
    })
}
