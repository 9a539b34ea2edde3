//! The directory of a file that we write. It is little-endian.

use std::ops::Range;

use treefold::{DType, Scalar};

use super::{BandLabel, Description};
use crate::formats::tiff::tag::{self, field};
use crate::formats::tiff::{OVERVIEW, xml};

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
        if description.is_overview {
            tags.add(tag::SUBFILE_TYPE, field::LONG, 1, (OVERVIEW as u32).to_le_bytes());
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
        tags.text(tag::GDAL_METADATA, &metadata(&description.labels));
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

    /// The directories, to be stored at `offset`, followed by the values that do not fit in them.
    pub fn directories(all: &[Self], offset: u64) -> Vec<u8> {
        let (word, count_len) = (all[0].word, if all[0].word == 8 { 8 } else { 2 });
        let table_len = |tags: &Self| (count_len + tags.entries.len() * (4 + 2 * word) + word) as u64;
        let values_at = offset + all.iter().map(table_len).sum::<u64>();
        let (mut tables, mut values) = (Vec::<u8>::new(), Vec::new());
        for (index, Self { entries, .. }) in all.iter().enumerate() {
            tables.extend(&(entries.len() as u64).to_le_bytes()[..count_len]);
            for Entry { tag, field, count, bytes } in entries {
                tables.extend([tag, field].iter().flat_map(|number| number.to_le_bytes()));
                tables.extend(&(*count as u64).to_le_bytes()[..word]);
                if bytes.len() <= word {
                    tables.extend(bytes.iter().chain(&[0; 8]).take(word));
                } else {
                    tables.extend(&(values_at + values.len() as u64).to_le_bytes()[..word]);
                    values.extend(bytes);
                    values.resize(values.len().next_multiple_of(2), 0);
                }
            }
            let next = if index + 1 < all.len() { offset + (tables.len() + word) as u64 } else { 0 };
            tables.extend(&next.to_le_bytes()[..word]);
        }
        [tables, values].concat()
    }
}

/// The labels of the bands, as GDAL keeps them. It is empty if no band has any.
fn metadata(labels: &[BandLabel]) -> String {
    let of_band = |(band, BandLabel { name, scaling, unit }): (usize, &BandLabel)| {
        let [scale, offset] = [0, 1].map(|index| scaling.map(|scaling| format!("{:?}", scaling[index])));
        let items = [("description", name.clone()), ("scale", scale), ("offset", offset), ("unittype", unit.clone())];
        items.into_iter().filter_map(move |(role, text)| {
            let (name, text) = (role.to_uppercase(), xml::escaped(&xml::escaped(&text?)));
            Some(format!(r#"<Item name="{name}" sample="{band}" role="{role}">{text}</Item>"#))
        })
    };
    let items: String = labels.iter().enumerate().flat_map(of_band).collect();
    if items.is_empty() { items } else { format!("<GDALMetadata>{items}</GDALMetadata>") }
}
