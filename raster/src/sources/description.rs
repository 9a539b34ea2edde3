//! What a raster says of itself besides its pixels.

use std::sync::Arc;

use treefold::Scalar;

use super::raster::Contents;
use crate::formats::image::Overview;
use crate::{Grid, Raster, Result};

/// What a raster says of one band.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Band {
    /// What GDAL calls its description.
    pub name: Option<String>,
    /// As it was given, which the type of the samples may be unable to hold.
    pub nodata: Option<Scalar>,
    /// A sample stands for `sample * scale + offset`.
    pub scale: f64,
    /// See `scale`.
    pub offset: f64,
    /// That of what a sample stands for.
    pub unit: Option<String>,
}

impl Raster {
    /// The bands, in their order.
    pub fn bands(&self) -> Vec<Band> {
        let Contents { band_names, nodata, scalings, units, .. } = &*self.0;
        let stated = |text: &String| (!text.is_empty()).then(|| text.clone());
        let band = |band: usize| Band {
            name: stated(&band_names[band]),
            nodata: nodata[band],
            scale: scalings[band].scale,
            offset: scalings[band].offset,
            unit: stated(&units[band]),
        };
        (0..self.band_count()).map(band).collect()
    }

    /// Whether a mask, an alpha band or `NODATA_VALUES` hides pixels, besides the nodata of each band.
    pub fn has_mask(&self) -> bool {
        !self.0.masks.is_empty() || self.0.has_alpha || self.0.nodata_pixel.is_some()
    }

    /// The width and height of each overview, largest first: those in the file, or else in an `.ovr` file beside it.
    ///
    /// # Errors
    /// If their headers cannot be read, which opening the raster does not try.
    pub fn overview_sizes(&self) -> Result<Vec<[usize; 2]>> {
        Ok(self.overviews()?.iter().map(|overview| overview.image.layout().size).collect())
    }

    /// The smallest overview that has at least this size and hides the pixels that we do, with no place on the map.
    pub(crate) fn overview_for(&self, [width, height]: [usize; 2]) -> Result<Option<Self>> {
        // Only a nodata value shows the gaps of a mosaic in its overviews.
        if self.0.mosaic.is_some() && self.nodata().is_none() {
            return Ok(None);
        }
        let serves = |overview: &Overview| {
            let size = overview.image.layout().size;
            size[0] >= width && size[1] >= height && usize::from(overview.mask.is_some()) == self.0.masks.len()
        };
        Ok(self.overviews()?.into_iter().rfind(serves).map(|Overview { image, mask }| {
            let ([width, height], masks) = (image.layout().size, Vec::from_iter(mask));
            Self(Arc::new(Contents { image, masks, mosaic: None, grid: Grid::new(width, height), ..(*self.0).clone() }))
        }))
    }

    fn overviews(&self) -> Result<Vec<Overview>> {
        let mut found = self.0.overviews.iter().map(|open| open());
        let overviews = found.find(|found| !found.as_ref().is_ok_and(Vec::is_empty));
        self.rest();
        overviews.unwrap_or(Ok(Vec::new()))
    }
}

impl Grid {
    /// Left, bottom, right and top of the box around its outer corners, if a transform places it.
    pub fn bounds(&self) -> Option<[f64; 4]> {
        let (transform, width, height) = (self.transform?, self.width as f64, self.height as f64);
        let corners = [[0.0, 0.0], [width, 0.0], [0.0, height], [width, height]].map(|[x, y]| transform.apply(x, y));
        let least = |axis: usize| corners.iter().map(|corner| corner[axis]).fold(f64::INFINITY, f64::min);
        let greatest = |axis: usize| corners.iter().map(|corner| corner[axis]).fold(f64::NEG_INFINITY, f64::max);
        Some([least(0), least(1), greatest(0), greatest(1)])
    }

    /// The width and height of a pixel in the units of the map, if a transform places it.
    pub fn pixel_size(&self) -> Option<[f64; 2]> {
        let [_, a, b, _, c, d] = self.transform?.to_gdal();
        Some([a.hypot(c), b.hypot(d)])
    }
}
