//! Rasters as plain numbers, for references that look at neighbours.

use rand::prelude::*;
use treefold::DType;
use treefold_raster::{Input, Job, Raster, Source, Transform, WriteOptions};

use super::{band, samples};

/// Row by row, with NaN where there is no value.
#[derive(Clone, Debug)]
pub struct Surface {
    pub width: usize,
    pub height: usize,
    pub values: Vec<f64>,
    /// Whether the last column is followed by the first.
    pub wraps: bool,
}

impl Surface {
    pub fn new([width, height]: [usize; 2], mut value: impl FnMut(i64, i64) -> f64) -> Self {
        let values = (0..width * height).map(|at| value((at % width) as i64, (at / width) as i64)).collect();
        Self { width, height, values, wraps: false }
    }

    /// Rough hills in whole numbers, with this share of holes.
    pub fn hills(seed: u64, size: [usize; 2], holes: f64) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        Self::new(size, |x, y| {
            let smooth = 900.0 + 150.0 * (x as f64 / 9.0).sin() * (y as f64 / 13.0).cos();
            if rng.random_bool(holes) { f64::NAN } else { smooth.round() + f64::from(rng.random_range(0..9)) }
        })
    }

    /// What `job` computes of a source.
    pub fn of(job: &Job, source: &Source) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out.tif");
        let grid = job.write(source, &path, &WriteOptions::new().dtype(DType::F64)).unwrap().grid;
        Self { width: grid.width(), height: grid.height(), values: samples(&Raster::open(path).unwrap()), wraps: false }
    }

    pub fn at(&self, x: i64, y: i64) -> f64 {
        let x = if self.wraps { x.rem_euclid(self.width as i64) } else { x };
        let is_inside = (0..self.width as i64).contains(&x) && (0..self.height as i64).contains(&y);
        if is_inside { self.values[y as usize * self.width + x as usize] } else { f64::NAN }
    }

    pub fn map(&self, value: impl FnMut(i64, i64) -> f64) -> Self {
        Self { wraps: self.wraps, ..Self::new([self.width, self.height], value) }
    }

    /// A function of the square around each pixel that has a value, row by row.
    pub fn around(&self, radius: i64, function: impl Fn(&[f64]) -> f64) -> Self {
        self.map(|x, y| {
            let square = (y - radius..=y + radius).flat_map(|y| (x - radius..=x + radius).map(move |x| self.at(x, y)));
            if self.at(x, y).is_nan() { f64::NAN } else { function(&square.collect::<Vec<_>>()) }
        })
    }

    /// As float32, with the nodata value -9999.
    pub fn stored(&self) -> Vec<f32> {
        self.values.iter().map(|&value| if value.is_nan() { -9999.0 } else { value as f32 }).collect()
    }

    pub fn raster(&self, transform: [f64; 6]) -> Raster {
        let raster = band(self.width, &self.stored()).with_nodata(treefold::Scalar::Int(-9999));
        raster.with_transform(Transform::from_gdal(transform))
    }

    /// The same pixels have values, and those are within `tolerance` of each other.
    #[track_caller]
    pub fn assert_near(&self, expected: &Self, tolerance: f64, what: &str) {
        assert_eq!([self.width, self.height], [expected.width, expected.height], "{what}");
        assert!(expected.values.iter().any(|value| !value.is_nan()), "{what} is expected to have no value at all");
        for (at, (&found, &wanted)) in self.values.iter().zip(&expected.values).enumerate() {
            let (x, y) = (at % self.width, at / self.width);
            let agrees = (found - wanted).abs() <= tolerance || found.is_nan() && wanted.is_nan();
            assert!(agrees, "{what} at column {x}, row {y}: {found}, not {wanted}");
        }
    }
}

/// An expression of one input, `d`.
pub fn of_d(raster: &Raster, expression: &str) -> Source {
    Source::expression(&[Input::new("d", raster, 1)], expression, None).unwrap()
}

/// Horn's rise for each column and for each row of nine pixels. It is NaN if any of them is.
pub fn horn(z: &[f64]) -> [f64; 2] {
    let side = |a: usize, b: usize, c: usize| z[a] + 2.0 * z[b] + z[c];
    let missing = 0.0 * z.iter().sum::<f64>();
    [(side(2, 5, 8) - side(0, 3, 6)) / 8.0 + missing, (side(6, 7, 8) - side(0, 1, 2)) / 8.0 + missing]
}

/// On pixels of this width and height.
pub fn slope(z: &[f64], [width, height]: [f64; 2]) -> f64 {
    let [across, down] = horn(z);
    (across / width).hypot(down / height).atan().to_degrees()
}
