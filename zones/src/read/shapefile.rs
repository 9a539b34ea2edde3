//! ESRI Shapefiles: the .shp, and the .shx, .dbf, .cpg and .prj beside it.

use std::fs;
use std::path::{Path, PathBuf};

use super::bytes::Bytes;
use super::{dbf, decode, malformed, unreadable};
use crate::geometry::{Bounds, Polygon, Ring, ring_contains, signed_area};
use crate::layer::LayerCrs;
use crate::{Crs, Feature, Layer, Result};

pub(super) const MAGIC: [u8; 4] = 9994u32.to_be_bytes();
const HEADER_BYTES: usize = 100;
const RECORD_HEADER_BYTES: usize = 8;
const BOX_BYTES: usize = 32;
/// Polygon, PolygonZ and PolygonM. They differ only after the points.
const POLYGON_TYPES: [u32; 3] = [5, 15, 25];
/// Null, and the kinds of point and line.
const TYPES_WITHOUT_AREA: [u32; 10] = [0, 1, 3, 8, 11, 13, 18, 21, 23, 28];

/// The path and the content of a file that belongs to a .shp.
pub(super) type Companion = Option<(PathBuf, Vec<u8>)>;

/// `companion` gives the file with the same stem and another extension.
pub(super) fn read(path: &Path, shp: &[u8], mut companion: impl FnMut(&str) -> Result<Companion>) -> Result<Layer> {
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("shx")) {
        return Err(malformed(path)("this is a Shapefile's index: name the .shp beside it".into()));
    }
    let index = companion("shx")?;
    let records = match &index {
        Some((_, shx)) => indexed_records(shp, shx),
        None => consecutive_records(shp),
    };
    let mut features = Vec::new();
    for (index, record) in records.map_err(malformed(path))?.into_iter().enumerate() {
        let polygons = shape(record).map_err(|reason| malformed(path)(format!("feature {index}: {reason}")))?;
        features.push(Feature { polygons, ..Feature::default() });
    }

    let table = companion("dbf")?;
    if let Some((dbf_path, dbf)) = &table {
        let code_page = companion("cpg")?.map(|(_, cpg)| decode(&cpg).into_owned());
        let rows = dbf::read(dbf, code_page.as_deref(), features.len()).map_err(malformed(dbf_path))?;
        let undeleted = features.into_iter().zip(rows);
        features = undeleted.filter_map(|(feature, row)| Some(Feature { properties: row?, ..feature })).collect();
    }
    let crs = match companion("prj")?.as_ref().map(|(_, prj)| decode(prj)) {
        Some(text) if !text.trim().is_empty() => LayerCrs::from(Crs::as_named(&text)),
        _ => LayerCrs::Unknown,
    };
    let mut layer = Layer::new(features, crs).map_err(malformed(path))?;
    if table.is_none() {
        layer.warnings.push(format!("{} has no .dbf beside it, so the zones have no attributes", path.display()));
    }
    Ok(layer)
}

/// The file with the same stem and this extension, in any case.
pub(super) fn beside(path: &Path, extension: &str) -> Result<Companion> {
    let capitalized = extension[..1].to_uppercase() + &extension[1..];
    let spellings = [extension, &extension.to_uppercase(), &capitalized].map(|spelling| path.with_extension(spelling));
    let Some(found) = spellings.into_iter().find(|candidate| candidate.is_file()) else { return Ok(None) };
    let content = fs::read(&found).map_err(unreadable(&found))?;
    Ok(Some((found, content)))
}

/// The length that a .shp or .shx declares, checked against what it has.
fn declared_length(file: &[u8], extension: &str) -> Result<usize, String> {
    let header = file.get(..HEADER_BYTES).ok_or_else(|| format!("the .{extension} is cut short within its header"))?;
    let length = 2 * Bytes::big_endian(&header[24..]).u32()? as usize;
    if !(HEADER_BYTES..=file.len()).contains(&length) {
        return Err(format!("the .{extension} is cut short: it declares {length} bytes and has {}", file.len()));
    }
    Ok(length)
}

fn record_at(shp: &[u8], offset: usize) -> Result<&[u8], String> {
    let mut bytes = Bytes::big_endian(shp);
    bytes.take(offset + 4)?;
    let words = bytes.u32()? as usize;
    bytes.take(2 * words)
}

fn consecutive_records(shp: &[u8]) -> Result<Vec<&[u8]>, String> {
    let (mut offset, end) = (HEADER_BYTES, declared_length(shp, "shp")?);
    let mut records = Vec::new();
    while offset < end {
        let record = record_at(shp, offset).map_err(|reason| format!("feature {}: {reason}", records.len()))?;
        offset += RECORD_HEADER_BYTES + record.len();
        records.push(record);
    }
    Ok(records)
}

/// Editors leave old records behind and append the new ones, which only the index shows.
fn indexed_records<'a>(shp: &'a [u8], shx: &[u8]) -> Result<Vec<&'a [u8]>, String> {
    let mut unclaimed = shp.len();
    let mut records = Vec::new();
    for entry in shx[HEADER_BYTES.min(shx.len())..declared_length(shx, "shx")?].chunks_exact(8) {
        let offset = 2 * Bytes::big_endian(entry).u32()? as usize;
        let record = record_at(shp, offset).map_err(|reason| format!("feature {}: {reason}", records.len()))?;
        unclaimed = unclaimed
            .checked_sub(RECORD_HEADER_BYTES + record.len())
            .ok_or_else(|| format!("the .shx lists more than the {} bytes of the .shp can hold", shp.len()))?;
        records.push(record);
    }
    Ok(records)
}

fn shape(record: &[u8]) -> Result<Vec<Polygon>, String> {
    let mut bytes = Bytes::little_endian(record);
    match bytes.u32()? {
        kind if POLYGON_TYPES.contains(&kind) => {}
        kind if TYPES_WITHOUT_AREA.contains(&kind) => return Ok(Vec::new()),
        kind => return Err(format!("shapes of type {kind} are not read. Convert them with ogr2ogr -nlt MULTIPOLYGON")),
    }
    bytes.take(BOX_BYTES)?;
    let (ring_count, point_count) = (bytes.count("rings", 4)?, bytes.count("points", 16)?);
    let mut starts = (0..ring_count).map(|_| Ok(bytes.u32()? as usize)).collect::<Result<Vec<_>, String>>()?;
    starts.push(point_count);
    if starts[0] != 0 || !starts.is_sorted() {
        return Err(format!("its {ring_count} rings do not divide its {point_count} points in order"));
    }
    let rings = starts.windows(2).map(|ring| (ring[0]..ring[1]).map(|_| Ok([bytes.f64()?, bytes.f64()?])).collect());
    rings.collect::<Result<_, _>>().map(nest)
}

/// Clockwise rings are shells. Each other ring is a hole of the smallest shell around it, or else a shell too.
fn nest(mut rings: Vec<Ring>) -> Vec<Polygon> {
    rings.retain(|ring| ring.len() >= 3);
    let (mut shells, holes): (Vec<_>, Vec<_>) = rings.into_iter().partition(|ring| signed_area(ring) <= 0.0);
    if shells.is_empty() {
        // Written in the other winding.
        return vec![holes];
    }
    if shells.len() > 1 && !holes.is_empty() {
        shells.sort_by_cached_key(|shell| signed_area(shell).abs().to_bits());
    }
    let boxes: Vec<_> = shells.iter().map(|shell| Bounds::of(shell.iter().copied())).collect();
    let mut polygons: Vec<Polygon> = shells.into_iter().map(|shell| vec![shell]).collect();
    for hole in holes {
        let bounds = Bounds::of(hole.iter().copied());
        let mut around = (0..boxes.len()).filter(|&shell| boxes[shell].contains(&bounds)).peekable();
        let mut owner = None;
        while let Some(shell) = around.next() {
            // A hole may touch its shell at one point, so two are tried. The last candidate needs no trial.
            let holds = |point: &[f64; 2]| ring_contains(&polygons[shell][0], *point);
            if around.peek().is_none() || hole[..2].iter().any(holds) {
                owner = Some(shell);
                break;
            }
        }
        match owner {
            Some(shell) => polygons[shell].push(hole),
            None => polygons.push(vec![hole]),
        }
    }
    polygons
}
