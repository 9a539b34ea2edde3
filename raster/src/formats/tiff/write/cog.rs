//! The layout of a cloud-optimised GeoTIFF: all directories first, then the tiles from the smallest overview up. The
//! notes after the header, and the frame around each tile, are those by which GDAL knows one.

use std::io::{self, Write};
use std::ops::Range;

use super::Description;
use super::tags::Tags;

const NOTES: &str = "LAYOUT=IFDS_BEFORE_DATA\nBLOCK_ORDER=ROW_MAJOR\nBLOCK_LEADER=SIZE_AS_UINT4\n\
                     BLOCK_TRAILER=LAST_4_BYTES_REPEATED\n";
/// The bytes before each tile, and after it.
const FRAME: usize = 4;

/// An image, and where its tiles lie in a file of its own, band after band.
pub(crate) struct Level {
    pub description: Description,
    pub extents: Vec<Range<u64>>,
}

/// The tiles in the order of the file: the position of each one's level, and its position in that.
pub(crate) fn order<'a>(levels: &'a [&Level]) -> impl Iterator<Item = (usize, usize)> + 'a {
    levels.iter().enumerate().rev().flat_map(|(level, Level { description, .. })| {
        let (windows, bands) = (description.tiling().len(), description.bands);
        (0..windows).flat_map(move |window| (0..bands).map(move |band| (level, band * windows + window)))
    })
}

/// All that comes before the tiles. The first level is the full image.
pub(crate) fn head(levels: &[&Level]) -> Vec<u8> {
    let settled = |big| head_for(levels, head_for(levels, 0, big).0.len() as u64, big);
    match settled(levels[0].description.big) {
        (head, len) if len <= u32::MAX.into() => head,
        _ => settled(true).0,
    }
}

/// The head of a file whose tiles start at `offset`, and the length of that file.
fn head_for(levels: &[&Level], mut offset: u64, big: bool) -> (Vec<u8>, u64) {
    let mut extents = Vec::from_iter(levels.iter().map(|level| level.extents.clone()));
    for (level, tile) in order(levels) {
        let (extent, start) = (&mut extents[level][tile], offset + FRAME as u64);
        *extent = start..start + (extent.end - extent.start);
        offset = extent.end + FRAME as u64;
    }
    let tags = levels.iter().zip(&extents).map(|(level, extents)| Tags::new(&level.description, extents, big));
    let tags = Vec::from_iter(tags);

    let interleave = if levels[0].description.bands > 1 { "INTERLEAVE=TILE\n" } else { "" };
    // An editor that breaks the layout writes YES over the NO and the space.
    let notes = format!("{NOTES}{interleave}KNOWN_INCOMPATIBLE_EDITION=NO\n ");
    let notes = format!("GDAL_STRUCTURAL_METADATA_SIZE={:06} bytes\n{notes}", notes.len());
    let first = (tags[0].header(0).len() + notes.len()).next_multiple_of(2);
    let mut head = [tags[0].header(first as u64), notes.into_bytes()].concat();
    head.resize(first, 0);
    head.extend(Tags::directories(&tags, first as u64));
    (head, offset)
}

/// Writes a tile after its length and before its last bytes, which let a reader check it without the directory.
pub(crate) fn write_tile(out: &mut impl Write, tile: &[u8]) -> io::Result<()> {
    let parts = [&(tile.len() as u32).to_le_bytes(), tile, &tile[tile.len() - FRAME..]];
    parts.iter().try_for_each(|part| out.write_all(part))
}
