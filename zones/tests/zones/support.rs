use serde_json::{Value, json};
use treefold_zones::{Crs, Layer, Outline, PixelGrid, PixelRule, Placement, Rasterizer, Result};

pub type Ring = Vec<[f64; 2]>;

pub fn rectangle([left, bottom, right, top]: [f64; 4]) -> Ring {
    vec![[left, bottom], [right, bottom], [right, top], [left, top], [left, bottom]]
}

pub fn reversed(mut ring: Ring) -> Ring {
    ring.reverse();
    ring
}

pub fn polygon(rings: &[Ring]) -> Value {
    json!({"type": "Polygon", "coordinates": rings})
}

pub fn layer(geometries: &[Value]) -> Layer {
    let features: Vec<_> = geometries.iter().map(|geometry| json!({"type": "Feature", "geometry": geometry})).collect();
    Layer::from_geojson(&json!({"type": "FeatureCollection", "features": features}).to_string()).unwrap()
}

/// A grid whose map coordinates are its pixel positions.
pub fn plain_grid(size: usize) -> PixelGrid {
    PixelGrid::new(size, size, [0.0, 1.0, 0.0, 0.0, 0.0, 1.0])
}

/// The fraction of each pixel of a square grid, asked for in windows of `step` pixels a side.
pub fn fractions(outline: &Outline, rule: PixelRule, size: usize, step: usize) -> Vec<f64> {
    let mut rasterizer = Rasterizer::new(rule);
    let mut fractions = vec![0.0; size * size];
    for top in (0..size).step_by(step) {
        for left in (0..size).step_by(step) {
            for span in rasterizer.cover(outline, left..left + step, top..top + step) {
                span.columns.clone().for_each(|column| fractions[span.row * size + column] += span.fraction);
            }
        }
    }
    fractions
}

/// The covered area in pixels.
pub fn area(outline: &Outline) -> f64 {
    let mut rasterizer = Rasterizer::new(PixelRule::Fraction);
    let spans = rasterizer.cover(outline, outline.columns(), outline.rows());
    spans.iter().map(|span| span.columns.len() as f64 * span.fraction).sum()
}

/// The area of each zone on a plain grid of 100 pixels a side.
pub fn areas(layer: &Layer) -> Vec<f64> {
    layer.place(&plain_grid(100)).unwrap().outlines().iter().map(area).collect()
}

#[track_caller]
pub fn assert_close(got: f64, want: f64, tolerance: f64) {
    assert!((got - want).abs() <= tolerance, "{got}, expected {want} within {tolerance}");
}

#[track_caller]
pub fn assert_fails<T>(result: treefold_zones::Result<T>, phrases: &[&str]) {
    let message = result.err().expect("an error").to_string();
    assert!(phrases.iter().all(|phrase| message.contains(phrase)), "{message:?} lacks one of {phrases:?}");
}

pub fn crs(text: &str) -> Crs {
    text.parse().unwrap()
}

pub fn zone(system: &str, ring: Ring) -> Layer {
    layer(&[polygon(&[ring])]).with_crs(crs(system))
}

/// 200 x 200 pixels of `pixel` units around `center`.
pub fn grid_around([x, y]: [f64; 2], pixel: f64, system: Crs) -> PixelGrid {
    PixelGrid::new(200, 200, [x - 100.0 * pixel, pixel, 0.0, y + 100.0 * pixel, 0.0, -pixel]).with_crs(system)
}

/// Places a square of about 10 m on a grid of 1 unit that is centred where the square should land.
pub fn place_mark(from: &str, [x, y]: [f64; 2], to: Crs, expected: [f64; 2]) -> Result<Placement> {
    let half = if x.abs() <= 180.0 { 5e-5 } else { 5.0 };
    zone(from, rectangle([x - half, y - half, x + half, y + half])).place(&grid_around(expected, 1.0, to))
}

/// How many pixels the centroid of the first zone lies from the centre of such a grid.
pub fn miss(placement: &Placement) -> f64 {
    let (mut area, mut x, mut y) = (0.0, 0.0, 0.0);
    for span in Rasterizer::new(PixelRule::Fraction).cover(&placement.outlines()[0], 0..200, 0..200) {
        let weight = span.fraction * span.columns.len() as f64;
        area += weight;
        x += weight * (span.columns.start + span.columns.end) as f64 / 2.0;
        y += weight * (span.row as f64 + 0.5);
    }
    (x / area - 100.0).hypot(y / area - 100.0)
}
