//! What a job works on: bands and expressions, on one grid.

use std::sync::Arc;

use treefold::DType;

use crate::assemble::blocks_in;
use crate::expression::{Operand, Program};
use crate::raster::{Scaling, WINDOW_BYTES, WINDOW_PIXELS};
use crate::{Error, Grid, Raster, Result, Tiling, Window};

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
    /// The finest grid of the rasters.
    whole: Grid,
    /// The part of `whole` that is wanted.
    crop: Window,
    grid: Grid,
    pub(crate) layers: Vec<Layer>,
}

/// One band, or one expression.
#[derive(Clone, Debug)]
pub struct Layer {
    name: String,
    band: Option<usize>,
    pub(crate) taps: Vec<Tap>,
    /// What is computed from the taps. Without it, the layer is its one tap as stored.
    pub(crate) program: Option<Arc<Program>>,
    formula: Option<Arc<Formula>>,
}

/// An expression as it was given, kept so that it can be compiled again for unscaled inputs.
#[derive(Debug)]
struct Formula {
    names: Vec<String>,
    expression: String,
    condition: Option<String>,
}

/// A band that a layer reads.
#[derive(Clone, Debug)]
pub(crate) struct Tap {
    pub raster: Raster,
    /// From 0.
    pub band: usize,
    /// The pixels of the source, across and down, that one of the band's covers.
    pub factors: [usize; 2],
}

/// The bands that a source reads from one raster. They are decoded together.
pub(crate) struct Feed {
    pub raster: Raster,
    pub bands: Vec<usize>,
    pub factors: [usize; 2],
}

impl Layer {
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

    /// The taps that are read, with their positions.
    pub(crate) fn used_taps(&self) -> impl Iterator<Item = (usize, &Tap)> {
        self.taps
            .iter()
            .enumerate()
            .filter(|(index, _)| self.program.as_ref().is_none_or(|program| program.reads(*index)))
    }

    /// The program that gives the layer, even if that is a band as stored.
    pub(crate) fn to_program(&self) -> Arc<Program> {
        self.program.clone().unwrap_or_else(|| Arc::new(Program::identity(self.taps[0].operand(false))))
    }

    fn compile(&mut self, unscale: bool) -> Result<()> {
        let operands: Vec<_> = self.taps.iter().map(|tap| tap.operand(unscale)).collect();
        let program = match self.formula.as_deref() {
            Some(Formula { names, expression, condition }) => {
                Program::compile(names, &operands, expression, condition.as_deref())?
            }
            None if operands[0].scaling == Scaling::NONE => return Ok(()),
            None => Program::identity(operands[0]),
        };
        self.program = Some(Arc::new(program));
        Ok(())
    }
}

impl Tap {
    fn operand(&self, unscale: bool) -> Operand {
        let scaling = if unscale { self.raster.0.scalings[self.band] } else { Scaling::NONE };
        Operand { dtype: self.raster.dtype(), scaling, has_gaps: self.raster.has_gaps() }
    }
}

impl Feed {
    pub fn serves(&self, tap: &Tap) -> bool {
        Arc::ptr_eq(&self.raster.0, &tap.raster.0)
    }

    /// The pixels of the raster that cover a window of the finest grid.
    pub fn covering(&self, window: Window) -> Window {
        let [across, down] = self.factors;
        let (x, y) = (window.x / across, window.y / down);
        Window { x, y, width: window.right().div_ceil(across) - x, height: window.bottom().div_ceil(down) - y }
    }

    /// Tells the raster which windows of the finest grid will be read, so that it can fetch them ahead.
    pub fn expect(&self, windows: impl Iterator<Item = Window> + Clone) {
        // An internal mask shares the image's storage, which keeps one plan. So the image comes last.
        let images: Vec<_> = self.raster.0.images().zip(self.raster.needed_bands(&self.bands)).collect();
        for (image, bands) in images.into_iter().rev() {
            let layout = *image.layout();
            image.expect(&mut windows.clone().flat_map(|window| blocks_in(layout, &bands, self.covering(window))));
        }
    }
}

impl Source {
    /// A layer for each of `bands`, counted from 1. No bands stand for all.
    pub fn bands(raster: &Raster, bands: &[usize]) -> Result<Self> {
        let layer = |band| Layer {
            name: raster.name().to_owned(),
            band: Some(band + 1),
            taps: vec![Tap { raster: raster.clone(), band, factors: [1, 1] }],
            program: None,
            formula: None,
        };
        Ok(Self::new(raster.grid(), raster.band_indices(bands)?.into_iter().map(layer).collect()))
    }

    /// One layer: `expression` over the inputs, with no value where `condition` does not hold.
    ///
    /// It lies on the finest grid of the inputs. The others must be aligned with that, with pixels that are a whole
    /// multiple in size.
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
        let finest = inputs.iter().rev().max_by_key(|input| input.raster.grid().extent().len());
        let finest = &finest.ok_or_else(|| Error::Invalid("an expression needs at least one input".to_owned()))?.raster;
        let tap = |Input { raster, band, .. }: &Input| {
            let factors = align((raster.name(), raster.grid()), (finest.name(), finest.grid()))?;
            Ok(Tap { raster: raster.clone(), band: raster.band_indices(&[*band])?[0], factors })
        };
        let formula = Formula {
            names: inputs.iter().map(|input| input.name.clone()).collect(),
            expression: expression.to_owned(),
            condition: condition.map(str::to_owned),
        };
        let taps = inputs.iter().map(tap).collect::<Result<_>>()?;
        let mut layer =
            Layer { name: expression.to_owned(), band: None, taps, program: None, formula: Some(Arc::new(formula)) };
        layer.compile(false)?;
        Ok(Self::new(finest.grid(), vec![layer]))
    }

    fn new(grid: &Grid, layers: Vec<Layer>) -> Self {
        Self { whole: grid.clone(), crop: grid.extent(), grid: grid.clone(), layers }
    }

    /// Applies each band's scale and offset, in f64, after nodata and before any expression.
    pub fn unscaled(mut self) -> Result<Self> {
        self.layers.iter_mut().try_for_each(|layer| layer.compile(true))?;
        Ok(self)
    }

    /// Keeps the pixels whose centres lie in `[left, bottom, right, top]`, given in the coordinates of the grid.
    /// Boxes that share an edge share no pixel.
    ///
    /// # Errors
    /// If the box holds no pixel, or the grid is rotated.
    pub fn within(self, bounds: [f64; 4]) -> Result<Self> {
        let fault = if bounds.iter().any(|edge| edge.is_nan()) {
            "is not made of numbers for"
        } else if self.whole.placement().is_rotated() {
            "cannot be cut from the rotated grid"
        } else {
            match self.whole.window_of(bounds).intersection(&self.crop) {
                window if window.is_empty() => "holds no pixel of",
                window => return Ok(self.cropped(window)),
            }
        };
        Err(Error::Invalid(format!("{}: the box {bounds:?} {fault} {}", self.name(), self.grid)))
    }

    fn cropped(self, crop: Window) -> Self {
        Self { grid: self.whole.crop(crop), crop, ..self }
    }

    /// The layers of both sources, ours first, on the finer of their grids and within both their boxes.
    pub fn join(&self, other: &Self) -> Result<Self> {
        let finer = if other.whole.extent().len() > self.whole.extent().len() { other } else { self };
        let mut joined = Self::new(&finer.whole, Vec::new());
        for source in [self, other] {
            let [across, down] = align((source.name(), &source.whole), (finer.name(), &finer.whole))?;
            let Window { x, y, width, height } = source.crop;
            let crop = Window { x: x * across, y: y * down, width: width * across, height: height * down };
            joined.crop = joined.crop.intersection(&crop);
            for mut layer in source.layers.iter().cloned() {
                layer.taps.iter_mut().for_each(|tap| tap.factors = [tap.factors[0] * across, tap.factors[1] * down]);
                joined.layers.push(layer);
            }
        }
        match joined.crop {
            crop if crop.is_empty() => {
                Err(Error::Invalid(format!("{} and {} share no pixel", self.name(), other.name())))
            }
            crop => Ok(joined.cropped(crop)),
        }
    }

    /// The grid of all layers.
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// The layers, of which there is at least one.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// Windows that follow the stored blocks.
    pub fn tiling(&self) -> Tiling {
        self.blocks_grouped(WINDOW_PIXELS.min(WINDOW_BYTES / self.pixel_bytes()))
    }

    /// The stored blocks, joined into windows of up to about `pixels`.
    pub(crate) fn blocks_grouped(&self, pixels: usize) -> Tiling {
        let feeds = self.feeds();
        // Following the largest blocks of the finest raster leaves the least to the cache.
        let lead = feeds
            .iter()
            .max_by_key(|feed| (feed.factors == [1, 1], feed.raster.0.image.layout().tiling().max_pixels()));
        let block = lead.map_or([self.whole.width, 1], |feed| feed.raster.0.image.layout().block);
        Tiling::new([self.whole.width, self.whole.height], block).grouped(pixels).crop(self.crop)
    }

    pub(crate) fn name(&self) -> &str {
        &self.layers[0].name
    }

    /// The window of the finest grid that is `window` of ours.
    pub(crate) fn uncropped(&self, window: Window) -> Window {
        Window { x: window.x + self.crop.x, y: window.y + self.crop.y, ..window }
    }

    pub(crate) fn feeds(&self) -> Vec<Feed> {
        let mut feeds: Vec<Feed> = Vec::new();
        for (_, tap) in self.layers.iter().flat_map(Layer::used_taps) {
            match feeds.iter_mut().find(|feed| feed.serves(tap)) {
                Some(feed) if feed.bands.contains(&tap.band) => {}
                Some(feed) => feed.bands.push(tap.band),
                None => feeds.push(Feed { raster: tap.raster.clone(), bands: vec![tap.band], factors: tap.factors }),
            }
        }
        feeds
    }

    /// The size of one pixel in all the bands that are read.
    pub(crate) fn pixel_bytes(&self) -> usize {
        let taps = self.layers.iter().flat_map(Layer::used_taps);
        taps.map(|(_, tap)| tap.raster.dtype().size()).sum::<usize>().max(1)
    }

    /// The layers in groups that are best read one after the other: bands that have blocks of their own need not
    /// all be held at once.
    pub(crate) fn batches(&self, most_layers: usize) -> Vec<Self> {
        let apart = |layer: &Layer| layer.taps.len() == 1 && layer.taps[0].raster.0.image.layout().planar;
        let window_bytes = self.tiling().max_pixels().saturating_mul(self.pixel_bytes());
        let count = if self.layers.iter().all(apart) { window_bytes.div_ceil(2 * WINDOW_BYTES) } else { 1 };
        let batch = |layers: &[Layer]| Self::new(&self.whole, layers.to_vec()).cropped(self.crop);
        self.layers.chunks(self.layers.len().div_ceil(count).min(most_layers).max(1)).map(batch).collect()
    }
}

/// How many pixels of the second grid, across and down, make one of the first.
fn align((name, grid): (&str, &Grid), (fine_name, fine): (&str, &Grid)) -> Result<[usize; 2]> {
    if grid == fine {
        return Ok([1, 1]);
    }
    grid.factors_over(fine).map_err(|cause| {
        Error::GridMismatch(format!(
            "the rasters are not on one grid: {cause}\n  {fine_name}: {fine}\n  {name}: {grid}"
        ))
    })
}
