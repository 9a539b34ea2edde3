//! What GeoTIFF and GDAL add to a TIFF image.

use super::directory::Directory;
use super::tag;
use crate::crs::{ASCII_TAG, DIRECTORY_TAG, DOUBLES_TAG, RASTER_TYPE};
use crate::{GeoKeys, Problem, Transform};

const PIXEL_IS_POINT: u16 = 2;

pub(super) fn geo_keys(directory: &Directory) -> Result<GeoKeys, Problem> {
    let keys = directory.integers(DIRECTORY_TAG)?.into_iter().map(|value| value as u16).collect();
    Ok(GeoKeys::new(keys, directory.reals(DOUBLES_TAG)?, directory.text(ASCII_TAG)?))
}

/// Whether the file's coordinates are those of pixel centres.
pub(super) fn is_pixel_point(keys: &GeoKeys) -> bool {
    keys.short(RASTER_TYPE) == Some(PIXEL_IS_POINT)
}

/// The map from pixel corners. A raster placed only by ground control points has none.
pub(super) fn transform(directory: &Directory, keys: &GeoKeys) -> Result<Option<Transform>, Problem> {
    let (scale, ties) = (directory.reals(tag::PIXEL_SCALE)?, directory.reals(tag::TIE_POINTS)?);
    let coefficients = match (&scale[..], &ties[..], &directory.reals(tag::TRANSFORMATION)?[..]) {
        (&[dx, dy, ..], &[column, row, _, x, y, ..], _) if dx != 0.0 && dy != 0.0 => {
            // Writers that store a negative y scale mean north up too, and GDAL reads it so.
            let dy = -dy.abs();
            [x - column * dx, dx, 0.0, y - row * dy, 0.0, dy]
        }
        (_, _, m) if m.len() == 16 => [m[3], m[0], m[1], m[7], m[4], m[5]],
        _ => return Ok(None),
    };
    let shift = if is_pixel_point(keys) { -0.5 } else { 0.0 };
    let finite = coefficients.iter().all(|value| value.is_finite());
    Ok(finite.then(|| Transform::from_gdal(coefficients).moved_to(shift, shift)))
}

/// The `<Item>` elements of GDAL's metadata tag.
pub(super) struct Items(String);

impl Items {
    pub fn read(directory: &Directory) -> Result<Self, Problem> {
        directory.text(tag::GDAL_METADATA).map(Self)
    }

    /// The band (from 0) and text of each item with a `role`, such as `scale`.
    pub fn with_role<'a>(&'a self, role: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
        self.0.split("<Item").skip(1).filter_map(move |item| {
            let (attributes, rest) = item.split_once('>')?;
            let attribute = |name: &str| attributes.split_once(&format!(" {name}="))?.1.split(['"', '\'']).nth(1);
            attribute("role").filter(|found| found.eq_ignore_ascii_case(role))?;
            Some((attribute("sample")?.parse().ok()?, rest.split('<').next()?.trim()))
        })
    }
}
