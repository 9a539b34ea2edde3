//! One raster out of many. Where they overlap, the last that has a value wins.

mod reader;

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::{Arc, Mutex};

use treefold::Scalar;

pub(crate) use self::reader::MosaicReader;
use super::raster::Contents;
use crate::formats::image::{Decoder, Image, Layout};
use crate::geo::lengths::length_unit;
use crate::pixels::buffer::Buffer;
use crate::pixels::cache::lock;
use crate::{Error, Grid, Problem, Raster, Result, Tiling, Window};

pub(crate) struct Mosaic {
    layout: Layout,
    tiles: Vec<Tile>,
    /// For each band, the unit that its tiles share. A VRT file may convert it.
    units: Vec<String>,
    /// As large as any tile, so that each is in at most four.
    cells: Tiling,
    tiles_by_cell: HashMap<usize, Vec<usize>>,
    /// The tiles that have been read since they were last verified.
    unverified: Mutex<BTreeSet<usize>>,
}

/// A window of a raster, and its place in a mosaic.
pub(crate) struct Tile {
    open: Box<dyn Fn() -> Result<Raster> + Send + Sync>,
    opened: Mutex<Option<Raster>>,
    /// Each reader that has it open holds a clone.
    readers: Arc<()>,
    /// The column and row of the raster at which the window starts.
    pub start: [usize; 2],
    /// Within the mosaic, and not empty.
    pub place: Window,
    /// In the order of the mosaic's bands.
    pub bands: Vec<TileBand>,
}

#[derive(Clone, Copy)]
pub(crate) struct TileBand {
    /// Both count from 0.
    pub of_mosaic: usize,
    pub of_raster: usize,
    pub nodata: Option<Scalar>,
}

impl Tile {
    pub fn new(
        open: impl Fn() -> Result<Raster> + Send + Sync + 'static,
        start: [usize; 2],
        place: Window,
        bands: Vec<TileBand>,
    ) -> Self {
        Self { open: Box::new(open), opened: Mutex::default(), readers: Arc::default(), start, place, bands }
    }

    pub fn raster(&self) -> Result<Raster> {
        let mut opened = lock(&self.opened);
        match &*opened {
            Some(raster) => Ok(raster.clone()),
            None => Ok(opened.insert((self.open)()?).clone()),
        }
    }
}

impl Mosaic {
    /// `lead` is a typical tile, whose blocks the windows follow.
    pub fn contents(
        name: &str,
        size: [usize; 2],
        units: Vec<String>,
        lead: &Raster,
        tiles: Vec<Tile>,
    ) -> Result<Contents> {
        if !Layout::allows(size) {
            let ([width, height], name) = (size, Raster::name_of(name));
            return Err(Error::Invalid(format!("{name}: a mosaic of {width} x {height} pixels is too large")));
        }
        let (step, own, bands) = (lead.tiling().step(), *lead.0.image.layout(), units.len());
        let block = [0, 1].map(|axis| step[axis].min(own.size[axis]));
        let layout = Layout { size, bands, block, planar: own.planar || own.bands != bands, ..own };
        let longest = |side: fn(&Window) -> usize| tiles.iter().map(|tile| side(&tile.place)).fold(1, usize::max);
        let cells = Tiling::new(size, [longest(|it| it.width).max(block[0]), longest(|it| it.height).max(block[1])]);
        let mut tiles_by_cell = HashMap::<_, Vec<_>>::new();
        for (index, tile) in tiles.iter().enumerate() {
            cells.touching(tile.place).for_each(|cell| tiles_by_cell.entry(cell).or_default().push(index));
        }
        let mosaic =
            Arc::new(Self { layout, tiles, units: units.clone(), cells, tiles_by_cell, unverified: Mutex::default() });
        Ok(Contents { mosaic: Some(mosaic.clone()), units, ..Contents::new(name, mosaic) })
    }

    /// The tiles that may reach into a window, in their order.
    fn near(&self, window: Window) -> BTreeSet<usize> {
        self.cells.touching(window).filter_map(|cell| self.tiles_by_cell.get(&cell)).flatten().copied().collect()
    }

    /// Whether a tile that has been opened is this file.
    pub fn holds(&self, path: &Path) -> bool {
        let Ok(real) = path.canonicalize() else { return false };
        let is_it = |raster: &Raster| Path::new(raster.name()).canonicalize().is_ok_and(|it| it == real);
        self.tiles.iter().any(|tile| lock(&tile.opened).as_ref().is_some_and(is_it))
    }

    pub fn verify_tiles(&self) -> Result<()> {
        let unverified = std::mem::take(&mut *lock(&self.unverified));
        unverified.into_iter().try_for_each(|index| {
            let raster = self.tiles[index].raster()?;
            let outcome = raster.verify();
            if Arc::strong_count(&self.tiles[index].readers) == 1 {
                raster.rest();
            }
            outcome
        })
    }
}

/// As an image it is the empty ground that the tiles lie on.
impl Image for Mosaic {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn decoder(self: Arc<Self>) -> Box<dyn Decoder> {
        Box::new(self)
    }
}

impl Decoder for Arc<Mosaic> {
    fn decode(&mut self, _: usize, _: &mut Buffer) -> Result<bool, Problem> {
        Ok(false)
    }
}

impl Raster {
    /// The rasters as tiles of one, which spans them all. Where they overlap, each band has the value of the last that
    /// has one there, and where there is none it has no value. Only a few of their files are open at a time.
    ///
    /// ```
    /// # use treefold::DType;
    /// # use treefold_raster::{Raster, Transform};
    /// let tile = |left: f64, values: Vec<u8>| {
    ///     let place = Transform::from_gdal([left, 1.0, 0.0, 0.0, 0.0, -1.0]);
    ///     Raster::from_array("tile", DType::U8, [1, 1, 2], values).map(|raster| raster.with_transform(place))
    /// };
    /// let both = Raster::mosaic(&[tile(0.0, vec![1, 2])?, tile(1.0, vec![3, 4])?])?;
    /// assert_eq!(both.reader(&[1])?.read(both.grid().extent())?[0].bytes(), [1, 3, 4]);
    /// # Ok::<(), treefold_raster::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::GridMismatch`] unless their pixels lie on one lattice in one CRS. [`Error::Invalid`] if there are none,
    /// or they differ in their type, or in the number, scales or units of their bands.
    pub fn mosaic(tiles: &[Self]) -> Result<Self> {
        let (lead, name) = match tiles {
            [] => return Err(Error::Invalid("a mosaic needs at least one raster".to_owned())),
            [only] => return Ok(only.clone()),
            [lead, rest @ ..] => (lead, format!("{} and {} more", lead.name(), rest.len())),
        };
        let corners = tiles.iter().map(|tile| tile.corner_beside(lead)).collect::<Result<Vec<_>>>()?;
        let origin = [0, 1].map(|axis| corners.iter().map(|corner| corner[axis]).fold(0, i64::min));
        let place = |(raster, corner): (&Self, &[i64; 2])| {
            let [x, y] = [0, 1].map(|axis| corner[axis].abs_diff(origin[axis]) as usize);
            Window { x, y, ..raster.grid().extent() }
        };
        let places = Vec::from_iter(tiles.iter().zip(&corners).map(place));
        let size @ [width, height] =
            [Window::right, Window::bottom].map(|end| places.iter().map(end).fold(0, usize::max));
        let tile = |(raster, place): (&Self, Window)| {
            let band = |(band, &nodata)| TileBand { of_mosaic: band, of_raster: band, nodata };
            let (bands, raster) = (raster.0.nodata.iter().enumerate().map(band).collect(), raster.clone());
            Tile {
                opened: Mutex::new(Some(raster.clone())),
                ..Tile::new(move || Ok(raster.clone()), [0, 0], place, bands)
            }
        };
        let unit = |band: usize| {
            let mut units = tiles.iter().map(|tile| &tile.0.units[band]);
            let unit = units.find(|unit| length_unit(unit).is_some()).cloned().unwrap_or_default();
            tiles.iter().try_for_each(|tile| tile.require_unit(band, &unit)).map(|()| unit)
        };
        let units = (0..lead.band_count()).map(unit).collect::<Result<_>>()?;
        let mut contents = Mosaic::contents(&name, size, units, lead, tiles.iter().zip(places).map(tile).collect())?;

        let transform = lead.grid().placement().moved_to(origin[0] as f64, origin[1] as f64);
        contents.grid = Grid { crs: lead.grid().crs.clone(), ..Grid::new(width, height).with_transform(transform) };
        for (band, nodata) in contents.nodata.iter_mut().enumerate() {
            let is_shared = tiles.iter().all(|tile| tile.nodata_of(band) == lead.nodata_of(band));
            *nodata = lead.0.nodata[band].filter(|_| is_shared);
        }
        contents.warnings = tiles.iter().flat_map(Self::warnings).collect();
        let mut systems = tiles.iter().filter_map(|tile| Some((tile, tile.grid().crs()?.height_unit()?)));
        if let Some((first, metres)) = systems.next()
            && let Some((other, _)) = systems.find(|(_, theirs)| *theirs != metres)
        {
            let (first, other) = (first.name(), other.name());
            return Err(Error::Invalid(format!("{first} and {other} have vertical systems in different units")));
        }
        let Contents { scalings, band_names, is_rgb, .. } = (*lead.0).clone();
        Ok(Self(Arc::new(Contents { scalings, band_names, is_rgb, ..contents })))
    }

    /// The column and row of `lead` at which our first pixel lies.
    fn corner_beside(&self, lead: &Self) -> Result<[i64; 2]> {
        let differences = [
            (self.dtype() != lead.dtype(), "types"),
            (self.band_count() != lead.band_count(), "numbers of bands"),
            (self.0.scalings != lead.0.scalings, "scales or offsets"),
        ];
        if let Some((_, what)) = differences.iter().find(|(differs, _)| *differs) {
            let (first, name) = (lead.name(), self.name());
            return Err(Error::Invalid(format!("{first} and {name} are not tiles of one raster: their {what} differ")));
        }
        self.grid().corner_on(lead.grid()).map_err(|cause| {
            let [first, second] = [lead, self].map(|raster| format!("{}: {}", raster.name(), raster.grid()));
            Error::GridMismatch(format!("the rasters are not tiles of one grid: {cause}\n  {first}\n  {second}"))
        })
    }

    /// Refuses a band, counted from 0, that names another unit than its mosaic does. Heights of no unit are metres.
    fn require_unit(&self, band: usize, wanted: &str) -> Result<()> {
        let own = &self.0.units[band];
        let is_alike = match (length_unit(own), length_unit(wanted)) {
            (None, _) => true,
            (Some(own), None) => own == 1.0 || own.is_nan(),
            (ours, theirs) => own == wanted || ours == theirs,
        };
        let cause = || format!("{}: its unit {own:?} is not {wanted:?}, as in other tiles", self.name());
        is_alike.then_some(()).ok_or_else(|| Error::Invalid(cause()))
    }
}
