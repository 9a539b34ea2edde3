//! The names that a GeoTIFF may be written under.

use std::path::Path;

use crate::{Error, Raster, Result};

/// The endings of formats that a GeoTIFF could be taken for.
const OTHER_FORMATS: &str = "7z adf arrow asc avif bag bil bin bip bmp bsq bt bz2 cdf csv dat dem dt0 dt1 dt2 ecw envi \
    ers exr fgb fits flt gdb geojson gif gml gpkg grb grb2 grd grib grib2 gsb gtx gz h4 h5 hdf hdf4 hdf5 hdr he5 heic \
    heif hgt html img j2k jp2 jpe jpeg jpg json jxl kea kml kmz las laz mat mbtiles mrf nc nc3 nc4 netcdf nitf npy npz \
    ntf parquet pbm pcx pdf pgm pix pmtiles png pnm ppm raw rst sdat sgrd shp sid sqlite svg tar tga tsv txt vrt webp \
    xls xlsx xml xyz xz zarr zip zst";

pub(super) fn check(path: &Path) -> Result<()> {
    let ending = path.extension().unwrap_or_default();
    match OTHER_FORMATS.split(' ').find(|format| ending.eq_ignore_ascii_case(format)) {
        Some(format) => Err(Error::Invalid(format!(
            "{}: the output is a GeoTIFF, so its name cannot end in .{format}; name it .tif, and convert it with \
             gdal_translate",
            Raster::name_of(path)
        ))),
        None => Ok(()),
    }
}
