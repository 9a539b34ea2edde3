//! The tags that say where a raster lies.

use super::Description;
use super::tags::Tags;
use crate::formats::tiff::metadata::is_pixel_point;
use crate::formats::tiff::tag;
use crate::geo::crs::{ASCII_TAG, DIRECTORY_TAG, DOUBLES_TAG};
use crate::geo::grid::ControlPoint;

impl Tags {
    pub fn georeference(&mut self, Description { grid, keys, .. }: &Description) {
        if let Some(keys) = keys {
            self.shorts(DIRECTORY_TAG, keys.directory());
            self.doubles(DOUBLES_TAG, keys.doubles());
            self.text(ASCII_TAG, keys.ascii());
        }
        if let Some(rpc) = &grid.rpc {
            self.doubles(tag::RPC, rpc.numbers());
        }
        let shift = if keys.as_ref().is_some_and(is_pixel_point) { 0.5 } else { 0.0 };
        let Some(transform) = grid.transform else {
            let points = grid.control_points.iter().map(|point| point.moved_to(shift, shift));
            let ties = points.flat_map(|ControlPoint { pixel: [column, row], place }| [[column, row, 0.0], place]);
            return self.doubles(tag::TIE_POINTS, &ties.flatten().collect::<Vec<_>>());
        };
        match transform.moved_to(shift, shift).to_gdal() {
            [x, dx, 0.0, y, 0.0, dy] if dy < 0.0 => {
                self.doubles(tag::PIXEL_SCALE, &[dx, -dy, 0.0]);
                self.doubles(tag::TIE_POINTS, &[0.0, 0.0, 0.0, x, y, 0.0]);
            }
            [x, a, b, y, c, d] => {
                self.doubles(
                    tag::TRANSFORMATION,
                    [[a, b, 0.0, x], [c, d, 0.0, y], [0.0; 4], [0.0, 0.0, 0.0, 1.0]].as_flattened(),
                );
            }
        }
    }
}
