use std::fmt;
use std::path::Path;
use std::sync::Arc;

use treefold::{DType, Scalar};

use crate::formats::image::{Image, Mask, Pixels};
use crate::formats::tiff;
use crate::pixels::nodata::Nodata;
use crate::storage::{InMemory, without_secrets};
use crate::{Crs, Error, Grid, Result, Tiling, Transform, parse_nodata};

/// The pixels of a window, where small blocks leave the choice: few enough to stay in a core's cache.
pub(crate) const WINDOW_PIXELS: usize = 1 << 18;
/// Windows are kept below this size, where the blocks allow it.
pub(crate) const WINDOW_BYTES: usize = 4 << 20;

/// Bands of pixels on a grid: a GeoTIFF or an array. Opening reads only headers, and clones are cheap.
#[derive(Clone)]
pub struct Raster(pub(crate) Arc<Contents>);

#[derive(Clone)]
pub(crate) struct Contents {
    pub name: String,
    pub image: Arc<dyn Image>,
    pub masks: Vec<Mask>,
    /// The image, if it is made of other rasters.
    #[cfg(feature = "threads")]
    pub mosaic: Option<Arc<super::mosaic::Mosaic>>,
    /// Whether the last band hides the others where it is 0.
    pub has_alpha: bool,
    pub grid: Grid,
    /// ArcGIS measures the control points of a scanned image in inches.
    pub dots_per_inch: Option<[f64; 2]>,
    /// For each band.
    pub nodata: Vec<Option<Scalar>>,
    /// Whether the caller has set that, which then holds for the tiles of a mosaic too.
    #[cfg(feature = "threads")]
    pub has_given_nodata: bool,
    /// GDAL's `NODATA_VALUES`: a number for each band. A pixel that has them all is hidden in every band.
    pub nodata_pixel: Option<String>,
    pub scalings: Vec<Scaling>,
    /// The unit that each band names, which may be empty.
    pub units: Vec<String>,
    /// The same for its name.
    pub band_names: Vec<String>,
    /// Whether the first three bands are red, green and blue.
    #[cfg(feature = "threads")]
    pub is_rgb: bool,
    /// The places where overviews may be, in order of precedence. Few jobs need them, so they are not read before.
    #[cfg(feature = "threads")]
    pub overviews: Vec<crate::formats::image::OpenOverviews>,
    pub warnings: Vec<String>,
}

/// What a band's stored values stand for: `value * scale + offset`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scaling {
    pub scale: f64,
    pub offset: f64,
}

impl Scaling {
    pub const NONE: Self = Self { scale: 1.0, offset: 0.0 };
}

impl Contents {
    pub fn new(name: &str, image: Arc<dyn Image>) -> Self {
        let ([width, height], bands) = (image.layout().size, image.layout().bands);
        Self {
            name: without_secrets(name),
            image,
            masks: Vec::new(),
            #[cfg(feature = "threads")]
            mosaic: None,
            has_alpha: false,
            grid: Grid::new(width, height),
            dots_per_inch: None,
            nodata: vec![None; bands],
            #[cfg(feature = "threads")]
            has_given_nodata: false,
            nodata_pixel: None,
            scalings: vec![Scaling::NONE; bands],
            units: vec![String::new(); bands],
            band_names: vec![String::new(); bands],
            #[cfg(feature = "threads")]
            is_rgb: false,
            #[cfg(feature = "threads")]
            overviews: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// The image and its masks.
    pub fn images(&self) -> impl Iterator<Item = &Arc<dyn Image>> {
        [&self.image].into_iter().chain(self.masks.iter().map(|mask| &mask.image))
    }
}

impl Raster {
    /// A GeoTIFF held in memory. `name` stands for it in messages and results.
    pub fn from_bytes(name: &str, tiff: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self> {
        let contents = tiff::open(name, Arc::new(InMemory(tiff))).map_err(|problem| problem.of(name))?;
        Ok(Self(Arc::new(contents)))
    }

    /// An array of `[bands, rows, columns]` samples, in the byte order of this machine. It is not copied.
    ///
    /// ```
    /// use treefold::{DType, Scalar};
    /// use treefold_raster::{Raster, Transform};
    ///
    /// let raster = Raster::from_array("ramp", DType::U8, [1, 2, 3], vec![0, 1, 2, 3, 4, 5])?
    ///     .with_transform(Transform::from_gdal([500.0, 10.0, 0.0, 900.0, 0.0, -10.0]))
    ///     .with_nodata(Some(Scalar::Int(0)));
    /// assert_eq!(raster.grid().width(), 3);
    /// # Ok::<(), treefold_raster::Error>(())
    /// ```
    pub fn from_array(
        name: &str,
        dtype: DType,
        shape: [usize; 3],
        samples: impl AsRef<[u8]> + Send + Sync + 'static,
    ) -> Result<Self> {
        let len = samples.as_ref().len();
        let dtype = if dtype == DType::Bool { DType::U8 } else { dtype };
        let pixels = Pixels::new(dtype, shape, samples).ok_or_else(|| {
            Error::Invalid(format!("{name}: {len} bytes are not a non-empty {} array of shape {shape:?}", dtype.name()))
        })?;
        Ok(Self(Arc::new(Contents::new(name, Arc::new(pixels)))))
    }

    /// The raster in another place on the map.
    pub fn with_transform(mut self, transform: Transform) -> Self {
        Arc::make_mut(&mut self.0).grid = self.grid().clone().with_transform(transform);
        self
    }

    /// The raster with another coordinate reference system assigned. Nothing is reprojected.
    pub fn with_crs(mut self, crs: Crs) -> Self {
        Arc::make_mut(&mut self.0).grid.crs = Some(crs);
        self
    }

    /// The raster with another nodata value for all bands, or none. It replaces `NODATA_VALUES` too, and the
    /// nodata of the tiles of a mosaic.
    pub fn with_nodata(mut self, nodata: impl Into<Option<Scalar>>) -> Self {
        let contents = Arc::make_mut(&mut self.0);
        contents.nodata.fill(nodata.into());
        contents.nodata_pixel = None;
        #[cfg(feature = "threads")]
        {
            contents.has_given_nodata = true;
        }
        self
    }

    /// The raster with a scale and an offset for a band, counted from 1: its samples stand for
    /// `sample * scale + offset`.
    ///
    /// # Errors
    /// If there is no such band, or a number is not finite.
    pub fn with_scaling(mut self, band: usize, scale: f64, offset: f64) -> Result<Self> {
        let band = self.band_indices(&[band])?[0];
        if !(scale.is_finite() && offset.is_finite()) {
            return Err(Error::Invalid(format!("{}: the scale {scale} or offset {offset} is not finite", self.name())));
        }
        Arc::make_mut(&mut self.0).scalings[band] = Scaling { scale, offset };
        Ok(self)
    }

    /// The raster with a further mask: a byte for each pixel, which hides it if it is 0. The bytes are those of one
    /// band, which serve all, or of each band in turn. They are not copied.
    ///
    /// # Errors
    /// If the number of bytes fits neither.
    pub fn with_mask(mut self, mask: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self> {
        let (len, bands, &Grid { width, height, .. }) = (mask.as_ref().len(), self.band_count(), self.grid());
        let planes = if Some(len) == width.checked_mul(height) { 1 } else { bands };
        let image = Pixels::new(DType::U8, [planes, height, width], mask).ok_or_else(|| {
            let shape = format!("{bands} bands of {width} x {height} pixels");
            Error::Invalid(format!("{}: a mask of {len} bytes does not fit {shape}", self.name()))
        })?;
        Arc::make_mut(&mut self.0).masks.push(Mask::of_all(Arc::new(image), bands));
        Ok(self)
    }

    /// The path or URL, or the name that it was given, as [`Self::name_of`] shows it.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// A path or URL as it may be printed: without the user, password, query and fragment of a URL.
    ///
    /// ```
    /// let name = treefold_raster::Raster::name_of("https://me:secret@localhost/dem.tif?signature=secret");
    /// assert_eq!(name, "https://localhost/dem.tif");
    /// ```
    pub fn name_of(location: impl AsRef<Path>) -> String {
        without_secrets(&location.as_ref().to_string_lossy())
    }

    /// The size, and the place on the map.
    pub fn grid(&self) -> &Grid {
        &self.0.grid
    }

    /// The number of bands, alpha included.
    pub fn band_count(&self) -> usize {
        self.0.image.layout().bands
    }

    /// The type of the samples. Those of an odd number of bits are widened.
    pub fn dtype(&self) -> DType {
        self.0.image.layout().dtype
    }

    /// The nodata value of the first band as it was given, which [`Self::dtype`] may be unable to hold.
    pub fn nodata(&self) -> Option<Scalar> {
        self.0.nodata[0]
    }

    /// The least and the greatest sample that stand for nodata in the planes of a [reader](Self::reader). They differ
    /// where GDAL's tolerance for floats applies. If the bands differ in nodata there is none, and the
    /// [masks](crate::Plane::mask) of the planes hide those pixels.
    pub fn nodata_range(&self) -> Option<[Scalar; 2]> {
        self.shared_nodata()?.range
    }

    /// The ranges of stored samples that stand for nodata: [`Self::nodata_range`], and for a float near the end of its
    /// type those whose sum with it overflows, which GDAL matches too. A reader moves these into the first range.
    pub fn nodata_ranges(&self) -> Vec<[Scalar; 2]> {
        self.shared_nodata().into_iter().flat_map(|nodata| [nodata.range, nodata.stray]).flatten().collect()
    }

    /// Oddities that do not stop the raster from being read, as sentences that start with its name.
    pub fn warnings(&self) -> Vec<String> {
        let (mut warnings, dtype) = (self.0.warnings.clone(), self.dtype().name());
        let unheld = self.0.nodata.iter().flatten().filter(|&&tag| Nodata::exact(tag, self.dtype()).is_none());
        warnings.extend(unheld.map(|tag| format!("{dtype} cannot hold nodata {tag}, so it matches nothing")));
        if let (Some(text), None) = (&self.0.nodata_pixel, self.nodata_pixel()) {
            warnings
                .push(format!("its NODATA_VALUES {text:?} are not one {dtype} for each band, so they match nothing"));
        }
        warnings.dedup();
        warnings.iter().map(|warning| format!("{}: {warning}", self.name())).collect()
    }

    /// Windows that follow the stored blocks, so that reading them all decodes each block once.
    pub fn tiling(&self) -> Tiling {
        let pixel_bytes = self.band_count() * self.dtype().size();
        self.0.image.layout().tiling().grouped(WINDOW_PIXELS.min(WINDOW_BYTES / pixel_bytes))
    }

    /// What the nodata value of a band, counted from 0, stands for.
    pub(crate) fn nodata_of(&self, band: usize) -> Nodata {
        self.0.nodata[band].and_then(|tag| Nodata::new(tag, self.dtype())).unwrap_or_default()
    }

    /// What the nodata value stands for, if all bands have the same.
    pub(crate) fn shared_nodata(&self) -> Option<Nodata> {
        let held = |tag: &Option<Scalar>| tag.and_then(|tag| Nodata::exact(tag, self.dtype()));
        let first = held(&self.0.nodata[0]);
        self.0.nodata.iter().all(|tag| *tag == self.0.nodata[0] || held(tag) == first).then(|| self.nodata_of(0))
    }

    /// For each band, what `NODATA_VALUES` stands for.
    pub(crate) fn nodata_pixel(&self) -> Option<Vec<Nodata>> {
        let words = self.0.nodata_pixel.as_ref()?.split_whitespace();
        let values: Option<Vec<_>> = words.map(|word| Nodata::exact(parse_nodata(word)?, self.dtype())).collect();
        values.filter(|values| values.len() == self.band_count())
    }

    /// Whether anything but NaN can leave a pixel out.
    #[cfg(feature = "threads")]
    pub(crate) fn has_gaps(&self) -> bool {
        let has_nodata = self.shared_nodata().is_none_or(|nodata| nodata.range.is_some());
        has_nodata || self.has_mask() || self.0.mosaic.is_some()
    }

    /// Band numbers from 1 as indices from 0. No numbers stand for all bands.
    pub(crate) fn band_indices(&self, bands: &[usize]) -> Result<Vec<usize>> {
        let count = self.band_count();
        if let Some(band) = bands.iter().find(|band| !(1..=count).contains(band)) {
            return Err(Error::Invalid(format!(
                "{}: there is no band {band}; bands run from 1 to {count}",
                self.name()
            )));
        }
        Ok(if bands.is_empty() { (0..count).collect() } else { bands.iter().map(|band| band - 1).collect() })
    }

    /// Fails if the pixels read so far cannot be trusted. It must be asked before any result of them is given out.
    pub(crate) fn verify(&self) -> Result<()> {
        #[cfg(feature = "threads")]
        self.0.mosaic.iter().try_for_each(|mosaic| mosaic.verify_tiles())?;
        self.0.images().try_for_each(|image| image.verify()).map_err(|problem| problem.of(self.name()))
    }

    /// Closes files and drops downloads until the next read.
    pub(crate) fn rest(&self) {
        self.0.images().for_each(|image| image.rest());
    }
}

impl fmt::Debug for Raster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Raster({}: {} bands of {}, {})", self.name(), self.band_count(), self.dtype().name(), self.grid())
    }
}
