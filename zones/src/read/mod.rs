//! The vector formats. Each reader checks every count against the bytes that are left before it allocates.

mod archive;
mod bytes;
mod code_page;
mod dbf;
pub(crate) mod geojson;
mod geopackage;
mod shapefile;
mod wkb;

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, WINDOWS_1252};

use crate::{Error, Layer, Result};

const HEAD_BYTES: u64 = 4096;
const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";

pub(crate) fn open(path: &Path, layer_name: Option<&str>) -> Result<Layer> {
    let mut file = File::open(path).map_err(unreadable(path))?;
    let mut bytes = Vec::new();
    file.by_ref().take(HEAD_BYTES).read_to_end(&mut bytes).map_err(unreadable(path))?;
    if bytes.starts_with(SQLITE_MAGIC) {
        return geopackage::read(path, layer_name);
    }
    if archive::MAGICS.iter().any(|magic| bytes.starts_with(magic)) {
        return archive::read(path, file, layer_name);
    }
    if let Some(name) = layer_name {
        return Err(malformed(path)(format!("there is no layer {name:?}: only a GeoPackage or a zip file has layers")));
    }
    let is_shapefile = bytes.starts_with(&shapefile::MAGIC);
    if !is_shapefile && !decode(&bytes).trim_start_matches(geojson::is_padding).starts_with(['{', '[']) {
        let reason = match bytes.is_empty() {
            true => "the file is empty".to_owned(),
            false => format!(
                "not GeoJSON, a Shapefile (.shp), a zip file of either, or a GeoPackage. Convert it with: ogr2ogr zones.gpkg {:?}",
                path.as_os_str()
            ),
        };
        return Err(malformed(path)(reason));
    }
    file.read_to_end(&mut bytes).map_err(unreadable(path))?;
    match is_shapefile {
        true => shapefile::read(path, &bytes, |extension| shapefile::beside(path, extension)),
        false => geojson::parse(&decode(&bytes)).map_err(malformed(path)),
    }
}

/// Text of unstated encoding: what its byte-order mark says, else UTF-8, else Windows' Latin-1.
fn decode(bytes: &[u8]) -> Cow<'_, str> {
    match (Encoding::for_bom(bytes), str::from_utf8(bytes)) {
        (None, Ok(text)) => Cow::Borrowed(text),
        _ => WINDOWS_1252.decode(bytes).0,
    }
}

fn unreadable(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |cause| Error::Io { path: path.to_owned(), cause }
}

fn malformed(path: &Path) -> impl Fn(String) -> Error {
    move |reason| Error::Format { origin: path.display().to_string(), reason }
}
