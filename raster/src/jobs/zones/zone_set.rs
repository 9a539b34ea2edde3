//! Where zones come from.

use std::path::Path;
use std::sync::Arc;

use super::checksum;
use super::placed::Placed;
use crate::sources::open::vrt::is_vrt;
use crate::storage::{LocalFile, Storage, is_url};
use crate::{Error, Grid, Raster, Result, Source};

/// The zones of [`Job::zonal`](crate::Job::zonal): polygons, or a raster of labels. Clones are cheap.
///
/// ```
/// use treefold_raster::Zones;
///
/// let zones = Zones::from_geojson(r#"{"type": "Polygon", "coordinates": [[[0, 0], [20, 0], [0, 20]]]}"#)?;
/// assert_eq!(zones.with_crs("EPSG:32633")?.epsg(), Some(32633));
/// # Ok::<(), treefold_raster::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Zones(ZoneSource, Option<Arc<Placed>>);

#[derive(Clone, Debug)]
pub(super) enum ZoneSource {
    Polygons(Arc<treefold_zones::Layer>),
    Labels(Box<Source>),
}

impl Zones {
    /// Reads GeoJSON, a Shapefile or a GeoPackage, or opens a GeoTIFF of labels. The content decides the format.
    pub fn open(location: impl AsRef<Path>) -> Result<Self> {
        match Self::is_raster(&location) {
            true => Self::from_labels(&Raster::open(location)?),
            false => Ok(Self::of(treefold_zones::Layer::open(location)?)),
        }
    }

    /// Whether [`Zones::open`] takes this for a raster of labels: it is a URL, or a file that starts as a TIFF or a
    /// VRT file does.
    pub fn is_raster(location: impl AsRef<Path>) -> bool {
        let location = location.as_ref();
        // A pipe is not opened, as a look would take its first bytes away.
        let starts_as_one = |file: LocalFile| {
            let mut start = [0; 2];
            (file.read(0, &mut start).is_ok() && matches!(&start, b"II" | b"MM")) || is_vrt(&file).unwrap_or(false)
        };
        location.to_str().is_some_and(is_url) || LocalFile::open(location).is_ok_and(starts_as_one)
    }

    /// Reads the layer `name` of a GeoPackage or a zip file.
    pub fn open_layer(path: impl AsRef<Path>, name: &str) -> Result<Self> {
        if Self::is_raster(&path) {
            let path = Raster::name_of(path);
            return Err(Error::Invalid(format!("{path}: a raster of labels has no layers to choose from")));
        }
        Ok(Self::of(treefold_zones::Layer::open_named(path, name)?))
    }

    /// Reads a GeoJSON feature collection, feature or geometry, or a list of them.
    pub fn from_geojson(text: &str) -> Result<Self> {
        Ok(Self::of(treefold_zones::Layer::from_geojson(text)?))
    }

    /// A zone for each value in a raster of one band, in ascending order. Pixels that do not count are in no zone.
    pub fn from_labels(labels: &Raster) -> Result<Self> {
        match labels.band_count() {
            1 => Ok(Self(ZoneSource::Labels(Box::new(Source::bands(labels, &[1])?)), None)),
            bands => Err(Error::Invalid(format!("{}: a raster of labels has 1 band, not {bands}", labels.name()))),
        }
    }

    /// Takes the polygons to be in this system, whatever their file says: `EPSG:32633`, WKT or a PROJ string.
    pub fn with_crs(self, crs: &str) -> Result<Self> {
        match self.0 {
            ZoneSource::Polygons(layer) => Ok(Self::of(Arc::unwrap_or_clone(layer).with_crs(crs.parse()?))),
            ZoneSource::Labels(labels) => {
                Err(Error::Invalid(format!("{}: labels are not reprojected, so they take no CRS", labels.name())))
            }
        }
    }

    /// Places the polygons on a whole grid, once. [`Job::zonal`](crate::Job::zonal) then takes any window of that grid
    /// as its source, such as a chunk of an array, and decides nothing anew: the windows add up to the whole.
    /// Labels need no place, and come back as they are.
    ///
    /// # Errors
    /// [`Error::Zones`] if the zones cannot be brought into the grid's coordinate system.
    pub fn placed_on(&self, grid: &Grid) -> Result<Self> {
        let Some(layer) = self.layer() else { return Ok(self.clone()) };
        let placed = Placed::new(layer, "the raster", grid)?;
        placed.placement(layer, [1, 1])?;
        Ok(Self(self.0.clone(), Some(Arc::new(placed))))
    }

    /// The EPSG code of the polygons' system, if it has one.
    pub fn epsg(&self) -> Option<u32> {
        self.layer()?.crs()?.epsg()
    }

    pub(super) fn layer(&self) -> Option<&treefold_zones::Layer> {
        match &self.0 {
            ZoneSource::Polygons(layer) => Some(layer),
            ZoneSource::Labels(_) => None,
        }
    }

    /// That of the polygons.
    pub(super) fn checksum(&self) -> Option<u64> {
        let layer = self.layer()?;
        Some(self.placed().map_or_else(|| checksum::of_polygons(layer), |placed| placed.polygons_checksum(layer)))
    }

    pub(super) fn placed(&self) -> Option<&Arc<Placed>> {
        self.1.as_ref()
    }

    pub(super) fn source(&self) -> &ZoneSource {
        &self.0
    }

    fn of(layer: treefold_zones::Layer) -> Self {
        Self(ZoneSource::Polygons(Arc::new(layer)), None)
    }
}
