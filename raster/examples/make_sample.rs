//! Writes `data/sample.tif`: an island with a red band, a near-infrared band and heights in metres.
//!
//! `cargo run -p treefold-raster --example make_sample -- data/sample.tif`

use treefold::{Context, DType, Device, Scalar, Wait};
use treefold_raster::{Crs, Job, Raster, Source, Transform, WriteOptions};

const WIDTH: usize = 200;
const HEIGHT: usize = 150;
const NODATA: u16 = 65535;

/// The three bands at a place, given from -1 to 1 across and down.
fn pixel(x: f64, y: f64) -> [u16; 3] {
    // A corner is missing, as at the edge of a satellite's swath.
    if x + 0.4 * y < -1.1 {
        return [NODATA; 3];
    }
    let ridges: f64 =
        [3.0, 7.0, 17.0, 41.0].iter().map(|f: &f64| (f * x + (f * y).cos()).sin() * (f * y + 1.0).sin() / f).sum();
    let height = 1500.0 * (0.6 - x * x - y * y + 0.6 * ridges);
    // Forest thins out towards the shore and the summit.
    let forest = (-((height - 400.0) / 350.0).powi(2)).exp();
    let bands = match height > 0.0 {
        true => [1900.0 - 1500.0 * forest, 2300.0 + 1900.0 * forest, height],
        false => [380.0 + 90.0 * ridges, 170.0 + 40.0 * ridges, 0.0],
    };
    bands.map(|value| value.round() as u16)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("give the path of the file to write")?;
    let place = |index: usize, len: usize| (2 * index + 1) as f64 / len as f64 - 1.0;
    let pixels: Vec<_> =
        (0..WIDTH * HEIGHT).map(|index| pixel(place(index % WIDTH, WIDTH), place(index / WIDTH, HEIGHT))).collect();
    let samples: Vec<u8> =
        (0..3).flat_map(|band| pixels.iter().flat_map(move |pixel| pixel[band].to_ne_bytes())).collect();

    let raster = Raster::from_array("island", DType::U16, [3, HEIGHT, WIDTH], samples)?
        .with_transform(Transform::from_gdal([500_000.0, 30.0, 0.0, 4_200_000.0, 0.0, -30.0]))
        .with_crs(Crs::Text("EPSG:32626".to_owned()))
        .with_nodata(Scalar::from(NODATA));
    let job = Job::new(&Context::new(Device::Cpu).wait()?);
    job.write(&Source::bands(&raster, &[])?, path, &WriteOptions::new().dtype(DType::U16).overwrite(true))?;
    Ok(())
}
