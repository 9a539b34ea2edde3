//! Erdas's `.aux` files, which ArcGIS 9 left beside every raster. GDAL lets them override the tags. Most hold only
//! overviews and statistics, or repeat what the raster says, so we read just enough to refuse the others.

use std::collections::BTreeSet;

use treefold::Scalar;

use crate::pixels::nodata::Nodata;
use crate::sources::raster::Contents;
use crate::storage::Storage;
use crate::{Crs, Problem, Transform};

/// Where the file says where its header is.
const HEADER: u64 = 16;
/// Six offsets and sizes, a name of 64 bytes and a type of 32.
const ENTRY: u32 = 120;
/// The entries that we look into are far smaller.
const LARGEST_DATA: u32 = 64 << 10;
/// A count and an offset, which precede each string and nested object.
const POINTER: usize = 8;

pub(super) fn apply(file: &dyn Storage, contents: &mut Contents) -> Result<(), Problem> {
    let read = |offset: u64, len: u32| {
        let mut bytes = vec![0; len.min(LARGEST_DATA) as usize];
        file.read(offset, &mut bytes).map(|()| bytes)
    };
    let word = |bytes: &[u8], index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
    let refusal = |what| Err(Problem::Unsupported(format!("{what} in an Erdas .aux file")));
    let mut pending = vec![word(&read(word(&read(HEADER, 4)?, 0).into(), 12)?, 2)];
    // An offset of 0 stands for no entry.
    let (mut seen, mut has_projection) = (BTreeSet::from([0]), false);
    while let Some(offset) = pending.pop() {
        if !seen.insert(offset) {
            continue;
        }
        let entry = read(offset.into(), ENTRY)?;
        let [next, _, _, child, start, len] = std::array::from_fn(|index| word(&entry, index));
        pending.extend([next, child]);
        let data = || read(start.into(), len);
        match until_nul(&entry[88..]) {
            b"Eimg_NonInitializedValue" if !repeats_nodata(&data()?, contents) => return refusal("nodata"),
            b"Eprj_MapInfo" if !repeats_transform(&data()?, contents) => return refusal("georeferencing"),
            b"Eprj_ProParameters" => has_projection = true,
            b"Eprj_MapProjection842" => contents.grid.crs = esri_crs(&data()?).or(contents.grid.crs.take()),
            _ => {}
        }
    }
    if has_projection && contents.grid.crs.is_none() { refusal("a CRS") } else { file.verify() }
}

fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}

fn at<const N: usize>(data: &[u8], offset: usize) -> Option<[u8; N]> {
    data.get(offset..)?.first_chunk().copied()
}

/// The value is a matrix of one sample: its rows, its columns, the code of its type, a flag, and the sample.
fn repeats_nodata(data: &[u8], contents: &Contents) -> bool {
    const SAMPLE: usize = POINTER + 12;
    let value = match data.get(POINTER + 8) {
        Some(0..=3) => at(data, SAMPLE).map(|bytes| u8::from_le_bytes(bytes).into()),
        Some(4) => at(data, SAMPLE).map(|bytes| i8::from_le_bytes(bytes).into()),
        Some(5) => at(data, SAMPLE).map(|bytes| u16::from_le_bytes(bytes).into()),
        Some(6) => at(data, SAMPLE).map(|bytes| i16::from_le_bytes(bytes).into()),
        Some(7) => at(data, SAMPLE).map(|bytes| u32::from_le_bytes(bytes).into()),
        Some(8) => at(data, SAMPLE).map(|bytes| i32::from_le_bytes(bytes).into()),
        Some(9) => at(data, SAMPLE).map(|bytes| f32::from_le_bytes(bytes).into()),
        Some(10) => at(data, SAMPLE).map(f64::from_le_bytes),
        _ => None,
    };
    let matched = |tag: Option<Scalar>| Nodata::exact(tag?, contents.image.layout().dtype)?.range;
    value.is_some() && matched(value.map(Scalar::Float)) == matched(contents.nodata[0])
}

/// After a name come three pairs: the centres of the first and the last pixel, and the size of a pixel.
fn repeats_transform(data: &[u8], contents: &Contents) -> bool {
    let grid = &contents.grid;
    let repeats = |transform: Transform| {
        let pairs = data.get(POINTER..)?.get(u32::from_le_bytes(at(data, 0)?) as usize..)?;
        let number = |offset| at(pairs, offset).map(f64::from_le_bytes);
        let centre = |pair: usize| Some(transform.locate(number(24 * pair + 8)?, number(24 * pair + 16)?));
        let expected = [0.5, 0.5, grid.width as f64 - 0.5, grid.height as f64 - 0.5];
        let found = [centre(0)?, centre(1)?];
        Some(found.as_flattened().iter().zip(expected).all(|(found, expected)| (found - expected).abs() <= 1e-3))
    };
    grid.transform.and_then(repeats) == Some(true)
}

/// ESRI's WKT, which follows a description of its own type.
fn esri_crs(data: &[u8]) -> Option<Crs> {
    let start = data.windows(7).position(|bytes| matches!(bytes, b"PROJCS[" | b"GEOGCS["))?;
    Some(Crs::Text(String::from_utf8_lossy(until_nul(&data[start..])).into_owned()))
}
