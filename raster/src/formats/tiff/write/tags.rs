//! The directory of a file that we write. It is little-endian.

use std::ops::Range;

use treefold::{DType, Scalar};

use super::Description;
use crate::formats::tiff::tag::{self, field};

const BLACK_IS_ZERO: u16 = 1;

struct Entry {
    tag: u16,
    field: u16,
    count: usize,
    bytes: Vec<u8>,
}

pub(super) struct Tags {
    entries: Vec<Entry>,
    /// The size of offsets and counts: 4 bytes, or 8 in BigTIFF.
    word: usize,
}

impl Tags {
    pub fn new(description: &Description, tiles: &[Range<u64>], big: bool) -> Self {
        let &Description { ref grid, bands, dtype, tile, .. } = description;
        let mut tags = Self { entries: Vec::new(), word: if big { 8 } else { 4 } };
        let format = match dtype {
            DType::F16 | DType::F32 | DType::F64 => 3,
            DType::I8 | DType::I16 | DType::I32 | DType::I64 => 2,
            _ => 1,
        };
        for (tag, value) in [
            (tag::WIDTH, grid.width),
            (tag::HEIGHT, grid.height),
            (tag::TILE_WIDTH, tile[0]),
            (tag::TILE_HEIGHT, tile[1]),
        ] {
            tags.add(tag, field::LONG, 1, (value as u32).to_le_bytes());
        }
        tags.shorts(tag::BITS_PER_SAMPLE, &vec![8 * dtype.size() as u16; bands]);
        tags.shorts(tag::SAMPLE_FORMAT, &vec![format; bands]);
        tags.shorts(tag::EXTRA_SAMPLES, &vec![0; bands - 1]);
        tags.shorts(tag::SAMPLES_PER_PIXEL, &[bands as u16]);
        tags.shorts(tag::PLANAR_CONFIGURATION, &[if bands > 1 { 2 } else { 1 }]);
        tags.shorts(tag::COMPRESSION, &[description.compression.code()]);
        tags.shorts(tag::PREDICTOR, &[description.predictor() as u16]);
        tags.shorts(tag::PHOTOMETRIC, &[BLACK_IS_ZERO]);
        tags.offsets(tag::TILE_OFFSETS, tiles.iter().map(|tile| tile.start));
        tags.offsets(tag::TILE_BYTE_COUNTS, tiles.iter().map(|tile| tile.end - tile.start));
        match description.nodata {
            Some(Scalar::Float(nodata)) => tags.text(tag::GDAL_NODATA, &format!("{nodata:?}").to_lowercase()),
            Some(nodata) => tags.text(tag::GDAL_NODATA, &nodata.to_string()),
            None => {}
        }
        tags.text(tag::GDAL_METADATA, &metadata(description));
        tags.georeference(description);
        tags.entries.sort_by_key(|entry| entry.tag);
        tags
    }

    fn add(&mut self, tag: u16, field: u16, count: usize, bytes: impl IntoIterator<Item = u8>) {
        if count > 0 {
            self.entries.push(Entry { tag, field, count, bytes: bytes.into_iter().collect() });
        }
    }

    pub fn shorts(&mut self, tag: u16, values: &[u16]) {
        self.add(tag, field::SHORT, values.len(), values.iter().flat_map(|value| value.to_le_bytes()));
    }

    pub fn doubles(&mut self, tag: u16, values: &[f64]) {
        self.add(tag, field::DOUBLE, values.len(), values.iter().flat_map(|value| value.to_le_bytes()));
    }

    fn offsets(&mut self, tag: u16, values: impl ExactSizeIterator<Item = u64>) {
        let (word, field) = (self.word, if self.word == 8 { field::LONG8 } else { field::LONG });
        self.add(tag, field, values.len(), values.flat_map(|value| value.to_le_bytes().into_iter().take(word)));
    }

    pub fn text(&mut self, tag: u16, text: &str) {
        if !text.is_empty() {
            self.add(tag, field::ASCII, text.len() + 1, text.bytes().chain([0]));
        }
    }

    /// The first bytes of a file whose directory lies at `offset`.
    pub fn header(&self, offset: u64) -> Vec<u8> {
        let signature: &[u8] = if self.word == 8 { b"II\x2B\0\x08\0\0\0" } else { b"II\x2A\0" };
        [signature, &offset.to_le_bytes()[..self.word]].concat()
    }

    /// The directory, to be stored at `offset`, followed by the values that do not fit in it.
    pub fn directory(&self, offset: u64) -> Vec<u8> {
        let (word, count_len) = (self.word, if self.word == 8 { 8 } else { 2 });
        let values_at = offset + (count_len + self.entries.len() * (4 + 2 * word) + word) as u64;
        let (mut table, mut values) = ((self.entries.len() as u64).to_le_bytes()[..count_len].to_vec(), Vec::new());
        for Entry { tag, field, count, bytes } in &self.entries {
            table.extend([tag, field].iter().flat_map(|number| number.to_le_bytes()));
            table.extend(&(*count as u64).to_le_bytes()[..word]);
            if bytes.len() <= word {
                table.extend(bytes.iter().chain(&[0; 8]).take(word));
            } else {
                table.extend(&(values_at + values.len() as u64).to_le_bytes()[..word]);
                values.extend(bytes);
                values.resize(values.len().next_multiple_of(2), 0);
            }
        }
        // No directory follows.
        table.extend(&[0; 8][..word]);
        [table, values].concat()
    }
}

/// The scales, offsets and units of bands, as GDAL keeps them. It is empty if no band has any.
fn metadata(Description { scalings, units, .. }: &Description) -> String {
    let bands = scalings.iter().enumerate().filter_map(|(band, scaling)| Some((band, (*scaling)?)));
    let items = bands.flat_map(|(band, [scale, offset])| {
        [("SCALE", "scale", scale), ("OFFSET", "offset", offset)]
            .map(|(name, role, value)| format!(r#"<Item name="{name}" sample="{band}" role="{role}">{value:?}</Item>"#))
    });
    let units = units.iter().enumerate().filter_map(|(band, unit)| {
        let name = unit.as_ref()?.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        Some(format!(r#"<Item name="UNITTYPE" sample="{band}" role="unittype">{name}</Item>"#))
    });
    let items: String = items.chain(units).collect();
    if items.is_empty() { items } else { format!("<GDALMetadata>{items}</GDALMetadata>") }
}
