//! A small picture of a raster.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Mutex;

use treefold::{DType, Resampling, Wait};

use super::target::Target;
use crate::pipeline::coarsening::{Coarsening, shrunk};
use crate::pipeline::placement::{Demand, Use};
use crate::pixels::cache::lock;
use crate::{Error, Job, Layer, Plane, Raster, Result, Source};

const LONGER_SIDE: usize = 1024;
/// The shares of the picture's values that are darker than black, and than white.
const STRETCH: [f64; 2] = [0.02, 0.98];
/// About the most that a mean is off, in units of its last place.
const ROUNDINGS: f64 = 16.0;
/// A window is narrowed until it has no more pixels than this.
const LARGEST_WINDOW: usize = 1 << 24;

/// A picture from [`Job::preview`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Preview {
    /// The number of columns.
    pub width: usize,
    /// The number of rows.
    pub height: usize,
    /// Red, green, blue and alpha, row by row. A pixel that lacks a value in any band is transparent.
    pub pixels: Vec<[u8; 4]>,
}

impl Preview {
    fn to_png(&self) -> Result<Vec<u8>, png::EncodingError> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.width as u32, self.height as u32);
        encoder.set_color(png::ColorType::Rgba);
        encoder.set_compression(png::Compression::Fast);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        writer.finish().map(|()| bytes)
    }
}

impl Job {
    /// A picture of one band in grey, or of three as red, green and blue, with at most 1,024 pixels to a side. `bands`
    /// count from 1. None stand for the colours of a colour image, and for the first band of any other.
    ///
    /// Each pixel is the mean of those that it covers, in an overview where the file has one that is large enough.
    /// Each band runs from black at the 2nd percentile of these means to white at the 98th. North is up, unless the
    /// grid is rotated.
    ///
    /// ```
    /// # use treefold::{Context, DType, Device, Wait};
    /// # use treefold_raster::{Job, Raster};
    /// # let job = Job::new(&Context::new(Device::Cpu).wait()?);
    /// let ramp = Raster::from_array("ramp", DType::U8, [1, 1, 3], vec![10, 15, 30])?;
    /// assert_eq!(job.preview(&ramp, &[])?.pixels, [[0, 0, 0, 255], [64, 64, 64, 255], [255; 4]]);
    /// # Ok::<(), treefold_raster::Error>(())
    /// ```
    pub fn preview(&self, raster: &Raster, bands: &[usize]) -> Result<Preview> {
        let bands = match bands.len() {
            0 if raster.0.is_rgb => &[1, 2, 3][..],
            0 => &[1],
            1 | 3 => bands,
            count => return Err(Error::Invalid(format!("a preview shows 1 band or 3, not {count}"))),
        };
        let grid = raster.grid();
        let ratio = (grid.width.max(grid.height) as f64 / LONGER_SIDE as f64).max(1.0);
        let size @ [width, height] =
            [grid.width, grid.height].map(|len| ((len as f64 / ratio).round() as usize).max(1));
        let overview = if ratio > 1.0 { raster.overview_for(size)? } else { None };
        let source = Source::bands(overview.as_ref().unwrap_or(raster), bands)?;
        let channels = self.placed(&[Demand::of_all(&source)], Use::Streamed, |job| job.levels(&source, size))?;

        let pixel = |at: usize| match [0, 1, 2].map(|colour| channels[colour % channels.len()][at]) {
            [Some(red), Some(green), Some(blue)] => [red, green, blue, u8::MAX],
            _ => [0; 4],
        };
        let upright = grid.transform.filter(|transform| !transform.is_rotated()).map(|transform| transform.to_gdal());
        let [runs_west, runs_north] = upright.map_or([false; 2], |[_, dx, .., dy]| [dx < 0.0, dy > 0.0]);
        let turned = |at: usize, len: usize, is_reversed: bool| if is_reversed { len - 1 - at } else { at };
        let pixels = (0..height)
            .flat_map(|y| (0..width).map(move |x| turned(y, height, runs_north) * width + turned(x, width, runs_west)));
        Ok(Preview { width, height, pixels: pixels.map(pixel).collect() })
    }

    /// Writes that picture to a PNG file, which gets its name only when it is whole.
    ///
    /// # Errors
    /// Also if the name does not end in `.png`, the file exists unless `overwrite` allows that, or writing fails.
    pub fn write_preview(
        &self,
        raster: &Raster,
        bands: &[usize],
        path: impl AsRef<Path>,
        overwrite: bool,
    ) -> Result<()> {
        let path = path.as_ref();
        if !path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("png")) {
            let name = Raster::name_of(path);
            return Err(Error::Invalid(format!("{name}: a preview is a PNG file, so its name must end in .png")));
        }
        let target = Target::new(path, overwrite)?;
        let (png, file) = (self.preview(raster, bands)?.to_png().map_err(io::Error::from), target.create()?);
        png.and_then(|png| file.as_file().write_all(&png)).map_err(|error| target.failed(error))?;
        target.publish(file)
    }

    /// For each layer, the brightness of each pixel that has a value.
    fn levels(&self, source: &Source, size: [usize; 2]) -> Result<Vec<Vec<Option<u8>>>> {
        let stretched = |(layer, means): (&Layer, Vec<f64>)| {
            let sign = layer.unapplied_scaling().map_or(1.0, |[scale, _]| scale.signum());
            let finite = Vec::from_iter(means.iter().filter(|mean| mean.is_finite()).map(|mean| sign * mean));
            let [black, white] = self.ends_of_stretch(finite, layer.dtype())?;
            // Halves keep the differences finite.
            let span = white / 2.0 - black / 2.0;
            let share = |value: f64| if span > 0.0 { (value / 2.0 - black / 2.0) / span } else { 0.5 };
            let level = |mean: &f64| (!mean.is_nan()).then(|| (255.0 * share(sign * mean)).round() as u8);
            Ok(means.iter().map(level).collect())
        };
        source.layers().iter().zip(self.means(source, size)?).map(stretched).collect()
    }

    /// Where nearly all values are equal, as in a mask, the stretch takes in all.
    fn ends_of_stretch(&self, values: Vec<f64>, dtype: DType) -> Result<[f64; 2]> {
        if values.is_empty() {
            return Ok([0.0; 2]);
        }
        let ranks = self.context().array(&values)?.quantiles(&[0.0, STRETCH[0], STRETCH[1], 1.0]).wait()?;
        // The means of equal values differ by their rounding, which must not be stretched.
        let epsilon = if dtype.size() <= 2 || dtype == DType::F32 { f32::EPSILON.into() } else { f64::EPSILON };
        let differ = |[low, high]: &[f64; 2]| high - low > ROUNDINGS * epsilon * low.abs().max(high.abs());
        Ok([[ranks[1], ranks[2]], [ranks[0], ranks[3]]].into_iter().find(differ).unwrap_or([0.0; 2]))
    }

    /// Each layer at another size, with NaN where it has no value.
    fn means(&self, source: &Source, size @ [width, height]: [usize; 2]) -> Result<Vec<Vec<f64>>> {
        let (grid, step) = (source.grid(), source.tiling().step());
        let [across, down] = [grid.width.div_ceil(width), grid.height.div_ceil(height)];
        let rows = (step[1] / down).max(1);
        let columns = (step[0].div_ceil(across)).min(LARGEST_WINDOW / (across * down * rows)).max(1);
        let columns = if step[0] >= grid.width && grid.width * down * rows <= LARGEST_WINDOW { width } else { columns };
        let windows = Coarsening::new(grid, size, [columns, rows]);

        let layers = Mutex::new(vec![vec![f64::NAN; width * height]; source.layers().len()]);
        let start = || Ok(Plane::new(DType::F32, None));
        self.scan(source, &windows, start, |plane, index, window, reader| {
            reader.load(window)?;
            let tile = windows.tile(index);
            for layer in 0..source.layers().len() {
                plane.read_from(&shrunk(&reader.array(layer)?, tile, Resampling::Average)?)?;
                let (means, layers) = (plane.to_f64(), &mut *lock(&layers));
                for (y, row) in (tile.y..).zip(means.chunks(tile.width)) {
                    layers[layer][y * width + tile.x..][..tile.width].copy_from_slice(row);
                }
            }
            Ok(())
        })?;
        Ok(std::mem::take(&mut *lock(&layers)))
    }
}
