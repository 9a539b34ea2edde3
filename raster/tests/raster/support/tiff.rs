//! A plain TIFF writer that follows the specification and shares nothing with the crate.

use std::collections::BTreeMap;

use bytemuck::Pod;
use treefold::{DType, Element};
use treefold_raster::Raster;

pub const NONE: u16 = 1;
pub const LZW: u16 = 5;
pub const DEFLATE: u16 = 8;
pub const PACKBITS: u16 = 32773;
pub const ZSTD: u16 = 50000;

#[derive(Clone, Debug)]
pub enum Tag {
    Shorts(Vec<u16>),
    Longs(Vec<u64>),
    Doubles(Vec<f64>),
    Text(String),
    Fraction(u32, u32),
}

#[derive(Clone, Debug)]
pub struct Tiff {
    /// Bands, rows and columns.
    pub shape: [usize; 3],
    pub dtype: DType,
    pub bits: usize,
    /// The bits of each sample, one band after the other.
    pub samples: Vec<u64>,
    pub tile: Option<[usize; 2]>,
    pub strip_rows: usize,
    pub planar: bool,
    pub compression: u16,
    pub predictor: u16,
    pub big_endian: bool,
    pub bigtiff: bool,
    /// The blocks that are left out.
    pub sparse: Vec<usize>,
    /// The number of zeros that each block holds past its last row.
    pub surplus: usize,
    /// What is done to each compressed block.
    pub tamper: fn(&mut Vec<u8>),
    /// These replace the tags that are written by themselves.
    pub tags: BTreeMap<u16, Tag>,
    pub next: Option<Box<Tiff>>,
}

impl Tiff {
    pub fn new<T: Element + Pod>(shape: [usize; 3], values: &[T]) -> Self {
        assert_eq!(values.len(), shape.iter().product::<usize>());
        let bits = |value| bytemuck::bytes_of(value).iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        Self {
            shape,
            dtype: T::DTYPE,
            bits: 8 * size_of::<T>(),
            samples: values.iter().map(bits).collect(),
            tile: None,
            strip_rows: shape[1],
            planar: false,
            compression: NONE,
            predictor: 1,
            big_endian: false,
            bigtiff: false,
            sparse: Vec::new(),
            surplus: 0,
            tamper: |_| {},
            tags: BTreeMap::new(),
            next: None,
        }
    }

    pub fn row<T: Element + Pod>(values: &[T]) -> Self {
        Self::new([1, 1, values.len()], values)
    }

    pub fn tag(mut self, number: u16, tag: Tag) -> Self {
        self.tags.insert(number, tag);
        self
    }

    pub fn nodata(self, text: &str) -> Self {
        self.tag(42113, Tag::Text(text.to_owned()))
    }

    /// With GDAL's metadata tag.
    pub fn items(self, items: &str) -> Self {
        self.tag(42112, Tag::Text(format!("<GDALMetadata>{items}</GDALMetadata>")))
    }

    /// Marked as the one mask of a raster of `bands`, as GDAL marks a `.msk` file.
    pub fn mask_of(self, bands: usize) -> Self {
        let flag = |band| format!(r#"<Item name="INTERNAL_MASK_FLAGS_{band}">2</Item>"#);
        self.items(&(1..=bands).map(flag).collect::<String>())
    }

    pub fn open(&self) -> Raster {
        Raster::from_bytes("test.tif", self.bytes()).unwrap()
    }

    /// The header, then for each image its blocks, its long values and its directory.
    pub fn bytes(&self) -> Vec<u8> {
        let word = if self.bigtiff { 8 } else { 4 };
        let mut file = if self.big_endian { b"MM".to_vec() } else { b"II".to_vec() };
        let signature: &[u64] = if self.bigtiff { &[43, 8, 0] } else { &[42] };
        file.extend(signature.iter().flat_map(|&value| self.number(value, 2)));
        file.extend(self.number(0, word));
        for image in std::iter::successors(Some(self), |image| image.next.as_deref()) {
            let link = file.len() - word;
            let tags = image.write_blocks(&mut file);
            let mut directory = self.number(tags.len() as u64, if self.bigtiff { 8 } else { 2 });
            for (number, tag) in tags {
                let (field, size, values): (_, _, Vec<u64>) = match tag {
                    Tag::Shorts(values) => (3, 2, values.into_iter().map(u64::from).collect()),
                    Tag::Longs(values) => (if self.bigtiff { 16 } else { 4 }, word, values),
                    Tag::Doubles(values) => (12, 8, values.into_iter().map(f64::to_bits).collect()),
                    Tag::Fraction(above, below) => {
                        let [high, low] = if self.big_endian { [above, below] } else { [below, above] };
                        (5, 8, vec![u64::from(high) << 32 | u64::from(low)])
                    }
                    Tag::Text(text) => (2, 1, text.bytes().chain([0]).map(u64::from).collect()),
                };
                let mut bytes: Vec<_> = values.iter().flat_map(|&value| self.number(value, size)).collect();
                if bytes.len() > word {
                    let offset = self.number(file.len() as u64, word);
                    file.extend(std::mem::replace(&mut bytes, offset));
                }
                bytes.resize(word, 0);
                let count = self.number(values.len() as u64, word);
                directory.extend([self.number(number.into(), 2), self.number(field, 2), count, bytes].concat());
            }
            let offset = self.number(file.len() as u64, word);
            file[link..link + word].copy_from_slice(&offset);
            file.extend([directory, self.number(0, word)].concat());
        }
        file
    }

    fn number(&self, value: u64, size: usize) -> Vec<u8> {
        if self.big_endian { value.to_be_bytes()[8 - size..].to_vec() } else { value.to_le_bytes()[..size].to_vec() }
    }

    fn write_blocks(&self, file: &mut Vec<u8>) -> BTreeMap<u16, Tag> {
        let [bands, height, width] = self.shape;
        let [across, down] = self.tile.unwrap_or([width, self.strip_rows]);
        let stride = if self.planar { 1 } else { bands };
        let sample =
            |band, y, x| if y < height && x < width { self.samples[(band * height + y) * width + x] } else { 0 };
        let (mut offsets, mut lengths) = (Vec::new(), Vec::new());
        for first in (0..bands).step_by(stride) {
            for (top, left) in
                (0..height).step_by(down).flat_map(|top| (0..width).step_by(across).map(move |left| (top, left)))
            {
                let bottom = if self.tile.is_some() { top + down } else { height.min(top + down) };
                let row = |y| {
                    (0..across * stride).map(|index| sample(first + index % stride, y, left + index / stride)).collect()
                };
                let rows = (top..bottom).flat_map(|y| self.encode(row(y), stride));
                let mut block = self.compress(&rows.chain(vec![0; self.surplus]).collect::<Vec<_>>());
                (self.tamper)(&mut block);
                let stored = !self.sparse.contains(&offsets.len());
                offsets.push(if stored { file.len() as u64 } else { 0 });
                lengths.push(if stored { block.len() as u64 } else { 0 });
                file.extend(block);
            }
        }
        let (long, short) = (|value: usize| Tag::Longs(vec![value as u64]), |value: u16| Tag::Shorts(vec![value]));
        let format = 1 + u16::from(self.dtype.is_signed_integer()) + 2 * u16::from(self.dtype.is_float());
        let mut tags = BTreeMap::from([
            (256, long(width)),
            (257, long(height)),
            (258, Tag::Shorts(vec![self.bits as u16; bands])),
            (259, short(self.compression)),
            (262, short(1)),
            (277, short(bands as u16)),
            (284, short(1 + u16::from(self.planar))),
            (317, short(self.predictor)),
            (339, Tag::Shorts(vec![format; bands])),
        ]);
        match self.tile {
            Some(_) => tags.extend([
                (322, long(across)),
                (323, long(down)),
                (324, Tag::Longs(offsets)),
                (325, Tag::Longs(lengths)),
            ]),
            None => tags.extend([(278, long(down)), (273, Tag::Longs(offsets)), (279, Tag::Longs(lengths))]),
        }
        tags.extend(self.tags.clone());
        tags
    }

    fn encode(&self, mut row: Vec<u64>, stride: usize) -> Vec<u8> {
        let size = self.dtype.size();
        if self.bits != 8 * size {
            let bits: Vec<_> =
                row.iter().flat_map(|value| (0..self.bits).rev().map(move |bit| (value >> bit) as u8 & 1)).collect();
            return bits
                .chunks(8)
                .map(|bits| bits.iter().zip((0..8).rev()).map(|(bit, place)| bit << place).sum())
                .collect();
        }
        if self.predictor == 3 {
            row = (0..size).rev().flat_map(|byte| row.iter().map(move |value| value >> (8 * byte))).collect();
        }
        if self.predictor > 1 {
            (stride..row.len()).rev().for_each(|index| row[index] = row[index].wrapping_sub(row[index - stride]));
        }
        let size = if self.predictor == 3 { 1 } else { size };
        let byte =
            |value: u64, index: usize| (value >> (8 * if self.big_endian { size - 1 - index } else { index })) as u8;
        row.into_iter().flat_map(|value| (0..size).map(move |index| byte(value, index))).collect()
    }

    fn compress(&self, bytes: &[u8]) -> Vec<u8> {
        match self.compression {
            LZW => weezl::encode::Encoder::with_tiff_size_switch(weezl::BitOrder::Msb, 8).encode(bytes).unwrap(),
            ZSTD => {
                let mut compressor = zstd::bulk::Compressor::new(1).unwrap();
                compressor.include_checksum(true).unwrap();
                compressor.compress(bytes).unwrap()
            }
            DEFLATE => {
                let mut compressor = libdeflater::Compressor::new(libdeflater::CompressionLvl::fastest());
                let mut out = vec![0; compressor.zlib_compress_bound(bytes.len())];
                let len = compressor.zlib_compress(bytes, &mut out).unwrap();
                out[..len].to_vec()
            }
            PACKBITS => {
                let run = |run: &[u8]| match run {
                    [first, rest @ ..] if !rest.is_empty() && rest.iter().all(|byte| byte == first) => {
                        vec![(rest.len() as u8).wrapping_neg(), *first]
                    }
                    _ => [&[run.len() as u8 - 1], run].concat(),
                };
                bytes.chunks(5).flat_map(run).collect()
            }
            _ => bytes.to_vec(),
        }
    }
}
