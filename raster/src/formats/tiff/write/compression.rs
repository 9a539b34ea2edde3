//! The compression of the tiles that we write.

use std::fmt;
use std::str::FromStr;

use libdeflater::CompressionLvl;

use super::huffman::Code;
use crate::pixels::buffer::Buffer;
use crate::{Error, Result};

/// Of Deflate and Zstandard. Deflate's next takes a sixth longer, and saves nothing on imagery and 5% on classes.
const LEVEL: i32 = 1;
/// A tile is judged by two rows in so many.
const SAMPLED_ROWS: usize = 64;
/// A smaller tile is searched for matches in any case.
const LEAST_SAMPLED_BYTES: usize = 128 << 10;
/// The search pays if it saves this share of the bytes.
const WORTHWHILE: f64 = 0.07;
/// Bytes that shrink so many times have long matches, which are found quickly.
const REPETITIVE: usize = 6;

/// How the tiles of a file are compressed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Compression {
    /// Deflate with a predictor, which every reader knows.
    #[default]
    Deflate,
    /// Zstandard with a predictor, which GDAL reads from version 2.3 on.
    Zstd,
    /// The samples as they are.
    None,
}

impl Compression {
    /// Every method.
    pub const ALL: &'static [Self] = &[Self::Deflate, Self::Zstd, Self::None];

    /// `deflate`, `zstd` or `none`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Deflate => "deflate",
            Self::Zstd => "zstd",
            Self::None => "none",
        }
    }

    /// The value of its TIFF tag.
    pub(super) fn code(self) -> u16 {
        match self {
            Self::Deflate => 8,
            Self::Zstd => 50_000,
            Self::None => 1,
        }
    }
}

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Compression {
    type Err = Error;

    /// Reads a [name](Self::name) in any letter case.
    fn from_str(text: &str) -> Result<Self> {
        let found = Self::ALL.iter().copied().find(|method| method.name().eq_ignore_ascii_case(text.trim()));
        found.ok_or_else(|| Error::Invalid(format!("{text:?} is not a compression: use deflate, zstd or none")))
    }
}

/// The state that a thread keeps from tile to tile.
#[derive(Default)]
pub(super) struct Compressor {
    deflate: Option<libdeflater::Compressor>,
    zstd: Option<zstd::bulk::Compressor<'static>>,
    sample: Vec<u8>,
    out: Buffer,
}

impl Compressor {
    /// `tile` is rows of `row_bytes`, in a multiple of 16.
    pub fn run(&mut self, compression: Compression, tile: &[u8], row_bytes: usize) -> Vec<u8> {
        let len = match compression {
            Compression::None => return tile.to_vec(),
            Compression::Zstd => self.zstd(tile),
            Compression::Deflate => self.huffman(tile, row_bytes).unwrap_or_else(|| self.deflate(tile)),
        };
        self.out[..len].to_vec()
    }

    fn zstd(&mut self, bytes: &[u8]) -> usize {
        let compressor = self.zstd.get_or_insert_with(|| {
            let mut compressor = zstd::bulk::Compressor::new(LEVEL).expect("the level is one of Zstandard's");
            compressor.include_checksum(true).expect("no frame has begun");
            compressor
        });
        let out = self.out.resized::<u8>(zstd::zstd_safe::compress_bound(bytes.len()));
        compressor.compress_to_buffer(bytes, out).expect("the bound leaves room for any data")
    }

    fn deflate(&mut self, bytes: &[u8]) -> usize {
        let new = || libdeflater::Compressor::new(CompressionLvl::new(LEVEL).unwrap_or_default());
        let compressor = self.deflate.get_or_insert_with(new);
        let out = self.out.resized(compressor.zlib_compress_bound(bytes.len()));
        compressor.zlib_compress(bytes, out).expect("the bound leaves room for any data")
    }

    /// Deflate without a search, unless a sample of the tile shows that the search pays.
    fn huffman(&mut self, tile: &[u8], row_bytes: usize) -> Option<usize> {
        if tile.len() < LEAST_SAMPLED_BYTES {
            return None;
        }
        let mut sample = std::mem::take(&mut self.sample);
        sample.clear();
        for rows in tile.chunks(SAMPLED_ROWS * row_bytes) {
            sample.extend_from_slice(&rows[rows.len() / 2..][..2 * row_bytes]);
        }
        let code = Code::fitted_to(&sample);
        let searches = code.sample_bytes * REPETITIVE < sample.len()
            || (self.deflate(&sample) as f64) < (1.0 - WORTHWHILE) * code.sample_bytes as f64;
        let expected = code.sample_bytes * tile.len() / sample.len();
        self.sample = sample;
        let len = (!searches).then(|| code.compress(tile, self.out.resized(Code::bound(tile.len()))))?;
        // The sample may have been unlike the rest.
        (len <= tile.len().min(expected + expected / 8)).then_some(len)
    }
}
