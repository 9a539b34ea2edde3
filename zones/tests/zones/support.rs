use serde_json::{Value, json};
use treefold_zones::{Layer, Outline, PixelGrid, PixelRule, Rasterizer};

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
