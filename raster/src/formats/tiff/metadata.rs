//! What GeoTIFF and GDAL add to a TIFF image.

use std::collections::BTreeMap;

use super::directory::Directory;
use super::{tag, xml};
use crate::geo::crs::{ASCII_TAG, DIRECTORY_TAG, DOUBLES_TAG, RASTER_TYPE};
use crate::geo::grid::{ControlPoint, Rpc};
use crate::sources::raster::Scaling;
use crate::{Crs, GeoKeys, Grid, Problem, Transform};

const PIXEL_IS_POINT: u16 = 2;
const INCH: u64 = 2;

pub(crate) const NODATA_VALUES: &str = "NODATA_VALUES";
/// Followed by the number of a band, it marks a file as the mask of that band.
pub(super) const MASK_FLAGS: &str = "INTERNAL_MASK_FLAGS_";
const USED: [&str; 3] = ["ROLE=", NODATA_VALUES, MASK_FLAGS];

fn geo_keys(directory: &Directory) -> Result<GeoKeys, Problem> {
    let keys = directory.integers(DIRECTORY_TAG)?.into_iter().map(|value| value as u16).collect();
    Ok(GeoKeys::new(keys, directory.reals(DOUBLES_TAG)?, directory.text(ASCII_TAG)?))
}

/// Whether the file's coordinates are those of pixel centres.
pub(super) fn is_pixel_point(keys: &GeoKeys) -> bool {
    keys.short(RASTER_TYPE) == Some(PIXEL_IS_POINT)
}

/// The map from pixel corners. A raster placed only by ground control points has none.
fn transform(directory: &Directory, keys: &GeoKeys) -> Result<Option<Transform>, Problem> {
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

/// The size and place that the tags give.
pub(super) fn grid(directory: &Directory, [width, height]: [usize; 2]) -> Result<Grid, Problem> {
    let (keys, mut grid) = (geo_keys(directory)?, Grid::new(width, height));
    grid.transform = transform(directory, &keys)?;
    if grid.transform.is_none() {
        let (ties, shift) = (directory.reals(tag::TIE_POINTS)?, if is_pixel_point(&keys) { -0.5 } else { 0.0 });
        let point = |&[column, row, _, x, y, z]: &[f64; 6]| ControlPoint { pixel: [column, row], place: [x, y, z] };
        let points = ties.as_chunks().0.iter().map(|tie| point(tie).moved_to(shift, shift));
        grid.control_points = points.filter(ControlPoint::is_finite).collect();
    }
    grid.rpc = Rpc::new(&directory.reals(tag::RPC)?);
    grid.crs = keys.names_a_system().then_some(Crs::GeoKeys(keys));
    Ok(grid)
}

/// The pixels in an inch, across and down, of a scanned image.
pub(super) fn dots_per_inch(directory: &Directory) -> Option<[f64; 2]> {
    // Only printers and ArcGIS use these tags, so damage to them is no reason to refuse a file.
    directory.integer(tag::RESOLUTION_UNIT).ok()?.filter(|&unit| unit == INCH)?;
    Some([directory.fraction(tag::X_RESOLUTION).ok()??, directory.fraction(tag::Y_RESOLUTION).ok()??])
}

/// What we use of GDAL's metadata tag.
#[derive(Default)]
pub(super) struct Items {
    /// By band, from 0.
    pub scalings: BTreeMap<usize, Scaling>,
    pub units: BTreeMap<usize, String>,
    pub band_names: BTreeMap<usize, String>,
    /// The items of the whole image, by their names in upper case.
    pub named: BTreeMap<String, String>,
}

impl Items {
    pub fn read(directory: &Directory) -> Result<Self, Problem> {
        let (text, mut items) = (directory.text(tag::GDAL_METADATA)?, Self::default());
        let document = match xml::parse(&text, "its GDAL_METADATA tag") {
            Ok(document) => document,
            // Other programs leave free text here, which matters only if it hides something that we use.
            Err(problem) if xml::mentions(&text, &USED) => return Err(problem),
            Err(_) => return Ok(items),
        };
        for item in xml::children(document.root_element(), "Item") {
            let attribute = |name| xml::attribute(item, name).unwrap_or_default().to_ascii_uppercase();
            match (attribute("sample").parse().ok(), attribute("role").as_str()) {
                (Some(band), "SCALE") => items.scaling(band).scale = xml::number(xml::text(item), "a scale")?,
                (Some(band), "OFFSET") => items.scaling(band).offset = xml::number(xml::text(item), "an offset")?,
                (Some(band), "UNITTYPE") => _ = items.units.insert(band, xml::unescaped(xml::text(item))),
                (Some(band), "DESCRIPTION") => _ = items.band_names.insert(band, xml::unescaped(xml::text(item))),
                (None, _) if attribute("domain").is_empty() => {
                    items.named.insert(attribute("name"), xml::text(item).to_owned());
                }
                _ => {}
            }
        }
        Ok(items)
    }

    fn scaling(&mut self, band: usize) -> &mut Scaling {
        self.scalings.entry(band).or_insert(Scaling::NONE)
    }
}
