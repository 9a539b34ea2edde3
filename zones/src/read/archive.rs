//! Shapefiles and GeoJSON in a zip file, as they are mostly downloaded.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use zip::ZipArchive;

use super::{decode, geojson, malformed, shapefile};
use crate::{Error, Layer, Result};

/// Of an archive with files, and of an empty one.
pub(super) const MAGICS: [&[u8]; 2] = [b"PK\x03\x04", b"PK\x05\x06"];
/// Twice what the Shapefile format allows.
const LARGEST_FILE: u64 = 4 << 30;

/// A file in the archive.
struct Member {
    index: usize,
    /// With its folders.
    stem: String,
    /// In lower case.
    extension: String,
}

pub(super) fn read(path: &Path, file: File, layer_name: Option<&str>) -> Result<Layer> {
    let mut archive = ZipArchive::new(file).map_err(|error| malformed(path)(error.to_string()))?;
    let members = members(&archive);
    let layer = choose(path, &members, layer_name)?;
    let mut unpacked = |member: &Member| {
        let path = path.join(format!("{}.{}", member.stem, member.extension));
        let content = unpack(&mut archive, member.index).map_err(|error| malformed(&path)(error.to_string()))?;
        Ok((path, content))
    };
    let (path, content) = unpacked(layer)?;
    if layer.extension != "shp" {
        return geojson::parse(&decode(&content)).map_err(malformed(&path));
    }
    shapefile::read(&path, &content, |extension| {
        let is_it = |member: &&Member| member.extension == extension && member.stem.eq_ignore_ascii_case(&layer.stem);
        members.iter().find(is_it).map(&mut unpacked).transpose()
    })
}

pub(super) fn layer_names(path: &Path, file: File) -> Result<Vec<String>> {
    let archive = ZipArchive::new(file).map_err(|error| malformed(path)(error.to_string()))?;
    Ok(layers(path, &members(&archive))?.into_iter().map(|layer| layer.stem.clone()).collect())
}

fn members(archive: &ZipArchive<File>) -> Vec<Member> {
    let member = |index| {
        let name = archive.name_for_index(index)?.ok()?.replace('\\', "/");
        let (stem, extension) = name.rsplit_once('.')?;
        // macOS adds a twin of each file, for its own notes.
        (!file_name(stem).starts_with("._")).then(|| Member {
            index,
            stem: stem.to_owned(),
            extension: extension.to_ascii_lowercase(),
        })
    };
    (0..archive.len()).filter_map(member).collect()
}

fn file_name(stem: &str) -> &str {
    stem.rsplit('/').next().unwrap_or(stem)
}

fn layers<'a>(path: &Path, members: &'a [Member]) -> Result<Vec<&'a Member>> {
    let with_extension = |extension| members.iter().filter(|member| member.extension == extension).collect::<Vec<_>>();
    // A .json file beside others is a description of them.
    let layers = ["shp", "geojson", "gpkg", "json"].map(with_extension).into_iter().find(|layers| !layers.is_empty());
    let layers = layers.filter(|layers| layers[0].extension != "gpkg");
    layers.ok_or_else(|| malformed(path)("it holds no Shapefile or GeoJSON; unpack it first".into()))
}

/// The layer of that name, with or without its folders, or the only one.
fn choose<'a>(path: &Path, members: &'a [Member], wanted: Option<&str>) -> Result<&'a Member> {
    let layers = layers(path, members)?;
    if let Some(exact) = layers.iter().find(|layer| Some(layer.stem.as_str()) == wanted) {
        return Ok(exact);
    }
    let is_wanted = |layer: &&&Member| wanted.is_none_or(|name| file_name(&layer.stem).eq_ignore_ascii_case(name));
    match layers.iter().filter(is_wanted).collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        ref several => Err(Error::LayerChoice {
            path: path.to_owned(),
            wanted: wanted.filter(|_| several.is_empty()).map(str::to_owned),
            layers: layers.iter().map(|layer| layer.stem.clone()).collect(),
        }),
    }
}

fn unpack(archive: &mut ZipArchive<File>, index: usize) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let file = archive.by_index(index)?;
    let (size, mut content) = (file.size(), Vec::new());
    if size > LARGEST_FILE {
        return Err(format!("it would unpack to {size} bytes, and the limit is 4 GiB").into());
    }
    // Reading past the end checks the checksum.
    if file.take(size + 1).read_to_end(&mut content)? as u64 != size {
        return Err(format!("it does not unpack to the {size} bytes that it declares").into());
    }
    Ok(content)
}
