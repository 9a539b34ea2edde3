//! Polygons on a whole grid, of which a source may be one window.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use treefold_zones::{Layer, Placement};

use super::{checksum, map};
use crate::pixels::cache::lock;
use crate::{Error, Grid, Result, Transform, Window};

/// The placements of some polygons on one grid.
#[derive(Debug)]
pub(super) struct Placed {
    grid: Grid,
    /// That of the polygons, which every part needs.
    checksum: OnceLock<u64>,
    /// By the parts, across and down, into which the grid's pixels are cut.
    placements: Mutex<HashMap<[usize; 2], Arc<Placement>>>,
}

impl Placed {
    /// `name` is that of the raster.
    pub fn new(layer: &Layer, name: &str, grid: &Grid) -> Result<Self> {
        grid.require_affine(name)?;
        if let (None, Some(crs)) = (grid.transform(), layer.crs()) {
            return Err(Error::Invalid(format!("{name} is not georeferenced, so zones in {crs} have no place on it")));
        }
        Ok(Self { grid: grid.clone(), checksum: OnceLock::new(), placements: Mutex::default() })
    }

    pub fn polygons_checksum(&self, layer: &Layer) -> u64 {
        *self.checksum.get_or_init(|| checksum::of_polygons(layer))
    }

    pub fn grid_checksum(&self) -> u64 {
        checksum::of_grid(&self.grid)
    }

    /// The outlines in pixels of which `split` make one of the grid's.
    pub fn placement(&self, layer: &Layer, split: [usize; 2]) -> Result<Arc<Placement>> {
        if let Some(placement) = lock(&self.placements).get(&split) {
            return Ok(placement.clone());
        }
        // No lock is held meanwhile, as a thread of the pool that waits may take up another window's job.
        let placement = Arc::new(layer.place(&map::pixel_grid(&refined(&self.grid, split)))?);
        Ok(lock(&self.placements).entry(split).or_insert(placement).clone())
    }

    /// Where `part` lies in the grid.
    pub fn window_of(&self, name: &str, part: &Grid) -> Result<Window> {
        if *part == self.grid {
            return Ok(part.extent());
        }
        let [x, y] = part.placement().apply(0.0, 0.0);
        let [x, y] = self.grid.placement().locate(x, y).map(|position| position.round() as usize);
        let window = Window { x: x.min(self.grid.width), y: y.min(self.grid.height), ..part.extent() };
        let is_inside = window.intersection(&self.grid.extent()) == window;
        if is_inside && part.factors_over(&self.grid.crop(window)) == Ok([1, 1]) {
            return Ok(window);
        }
        Err(Error::GridMismatch(format!(
            "the raster is no window of the grid on which the zones were placed\n  the zones: {}\n  {name}: {part}",
            self.grid
        )))
    }
}

fn refined(grid: &Grid, split: [usize; 2]) -> Grid {
    let (mut fine, [across, down]) = (grid.clone(), split.map(|parts| parts as f64));
    Window { width: fine.width, height: fine.height, .. } = grid.extent().scaled(split);
    if split != [1, 1] {
        let [x, a, b, y, c, d] = grid.placement().to_gdal();
        fine.transform = Some(Transform::from_gdal([x, a / across, b / down, y, c / across, d / down]));
    }
    fine
}
