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

#[derive(Clone, Copy, PartialEq)]
enum Format {
    GeoPackage,
    Archive,
    Shapefile,
    GeoJson,
}

/// An open file, its first bytes, and the format that they show.
fn start(path: &Path) -> Result<(File, Vec<u8>, Option<Format>)> {
    let (mut file, mut head) = (File::open(path).map_err(unreadable(path))?, Vec::new());
    file.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(unreadable(path))?;
    let formats = [
        (Format::GeoPackage, head.starts_with(SQLITE_MAGIC)),
        (Format::Archive, archive::MAGICS.iter().any(|magic| head.starts_with(magic))),
        (Format::Shapefile, head.starts_with(&shapefile::MAGIC)),
        (Format::GeoJson, decode(&head).trim_start_matches(geojson::is_padding).starts_with(['{', '['])),
    ];
    Ok((file, head, formats.into_iter().find_map(|(format, is_it)| is_it.then_some(format))))
}

pub(crate) fn is_vector(path: &Path) -> bool {
    match path.metadata() {
        Ok(metadata) if metadata.is_file() => start(path).is_ok_and(|(.., format)| format.is_some()),
        other => other.is_ok_and(|metadata| !metadata.is_dir()),
    }
}

/// None for a format that has no names, and for a pipe, which can be read only once.
pub(crate) fn layer_names(path: &Path) -> Result<Vec<String>> {
    match path.is_file().then(|| start(path)).transpose()? {
        Some((.., Some(Format::GeoPackage))) => geopackage::layer_names(path),
        Some((file, _, Some(Format::Archive))) => archive::layer_names(path, file),
        _ => Ok(Vec::new()),
    }
}

pub(crate) fn open(path: &Path, layer_name: Option<&str>) -> Result<Layer> {
    let (mut file, mut bytes, format) = start(path)?;
    match format {
        Some(Format::GeoPackage) => return geopackage::read(path, layer_name),
        Some(Format::Archive) => return archive::read(path, file, layer_name),
        _ => {}
    }
    if let Some(name) = layer_name {
        return Err(malformed(path)(format!("there is no layer {name:?}: only a GeoPackage or a zip file has layers")));
    }
    if format.is_none() {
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
    match format == Some(Format::Shapefile) {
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
