//! How the samples of a TIFF image are stored, as its tags say.

use treefold::DType;

use super::codec::Codec;
use super::directory::Directory;
use super::predictor::Predictor;
use super::tag;
use crate::Problem;

const PHOTOMETRIC_YCBCR: u64 = 6;

pub(super) enum Compression {
    Bytes(Codec, Predictor),
    Jpeg {
        tables: Vec<u8>,
        ycbcr: bool,
    },
    WebP,
    /// LERC, compressed once more.
    Lerc(Codec),
}

pub(super) struct Encoding {
    pub dtype: DType,
    /// The stored size of a sample, which may be less than that of `dtype`.
    pub bits: usize,
    pub compression: Compression,
    pub swapped_bytes: bool,
    pub reversed_bits: bool,
}

fn unsupported<T>(what: impl Into<String>) -> Result<T, Problem> {
    Err(Problem::Unsupported(what.into()))
}

impl Encoding {
    pub fn read(directory: &Directory, planar: bool) -> Result<Self, Problem> {
        let for_all_bands = |tag| match &directory.integers(tag)?[..] {
            [] => Ok(1),
            [first, rest @ ..] if rest.iter().all(|value| value == first) => Ok(*first),
            _ => unsupported("a mix of sample types"),
        };
        let (bits, big_endian) = (for_all_bands(tag::BITS_PER_SAMPLE)?, directory.container.big_endian);
        let dtype = sample_type(for_all_bands(tag::SAMPLE_FORMAT)?, bits)?;
        let ycbcr = directory.integer(tag::PHOTOMETRIC)? == Some(PHOTOMETRIC_YCBCR);
        let encoding = Self {
            dtype,
            bits: bits as usize,
            compression: compression(directory, ycbcr)?,
            swapped_bytes: big_endian != cfg!(target_endian = "big"),
            reversed_bits: directory.integer(tag::FILL_ORDER)? == Some(2),
        };

        let is_jpeg = matches!(encoding.compression, Compression::Jpeg { .. });
        match encoding.compression {
            _ if ycbcr && (planar || !is_jpeg) => unsupported("YCbCr other than interleaved JPEG"),
            _ if is_jpeg && !planar && directory.integer(tag::SAMPLES_PER_PIXEL)? == Some(2) => {
                unsupported("JPEG with two interleaved bands")
            }
            // Its marks for missing floats would not survive the change of byte order.
            Compression::Lerc(_) if big_endian && dtype.is_float() => unsupported("LERC of big-endian floats"),
            // Writers disagree on their byte order.
            _ if bits == 24 && big_endian => unsupported("a big-endian 24-bit sample"),
            Compression::Bytes(_, Predictor::Float) if !dtype.is_float() => {
                Err(Problem::damaged("it applies the floating-point predictor to integers"))
            }
            Compression::Bytes(_, Predictor::None) => Ok(encoding),
            Compression::Jpeg { .. } | Compression::WebP if bits != 8 => {
                unsupported(format!("{bits}-bit JPEG or WebP"))
            }
            _ if encoding.is_packed() => unsupported(format!("a predictor or LERC on {bits}-bit samples")),
            _ => Ok(encoding),
        }
    }

    pub fn is_packed(&self) -> bool {
        self.bits != 8 * self.dtype.size()
    }
}

fn sample_type(format: u64, bits: u64) -> Result<DType, Problem> {
    const UNSIGNED: u64 = 1;
    const SIGNED: u64 = 2;
    const FLOAT: u64 = 3;
    const UNTYPED: u64 = 4;
    Ok(match (format, bits) {
        (UNSIGNED | UNTYPED, 1..=8) => DType::U8,
        (UNSIGNED | UNTYPED, 9..=16) => DType::U16,
        (UNSIGNED | UNTYPED, 17..=32) => DType::U32,
        (UNSIGNED | UNTYPED, 64) => DType::U64,
        (SIGNED, 8) => DType::I8,
        (SIGNED, 16) => DType::I16,
        (SIGNED, 32) => DType::I32,
        (SIGNED, 64) => DType::I64,
        (FLOAT, 16) => DType::F16,
        (FLOAT, 32) => DType::F32,
        (FLOAT, 64) => DType::F64,
        (5 | 6, _) => return Err(Problem::Complex),
        _ => return unsupported(format!("sample format {format} with {bits} bits")),
    })
}

fn compression(directory: &Directory, ycbcr: bool) -> Result<Compression, Problem> {
    let predicted = |codec| match directory.integer(tag::PREDICTOR)? {
        None | Some(1) => Ok(Compression::Bytes(codec, Predictor::None)),
        Some(2) => Ok(Compression::Bytes(codec, Predictor::Horizontal)),
        Some(3) => Ok(Compression::Bytes(codec, Predictor::Float)),
        Some(other) => unsupported(format!("predictor {other}")),
    };
    match directory.integer(tag::COMPRESSION)?.unwrap_or(1) {
        // libtiff ignores the predictor tag for these two.
        1 => Ok(Compression::Bytes(Codec::None, Predictor::None)),
        32773 => Ok(Compression::Bytes(Codec::PackBits, Predictor::None)),
        5 => predicted(Codec::Lzw),
        8 | 32946 => predicted(Codec::Deflate),
        34925 => predicted(Codec::Lzma),
        50000 => predicted(Codec::Zstd),
        7 => Ok(Compression::Jpeg { tables: directory.bytes(tag::JPEG_TABLES)?, ycbcr }),
        50001 => Ok(Compression::WebP),
        34887 => match directory.integers(tag::LERC_PARAMETERS)?.get(1) {
            None | Some(0) => Ok(Compression::Lerc(Codec::None)),
            Some(1) => Ok(Compression::Lerc(Codec::Deflate)),
            Some(2) => Ok(Compression::Lerc(Codec::Zstd)),
            Some(other) => unsupported(format!("LERC with the added compression {other}")),
        },
        2..=4 => unsupported("CCITT fax compression"),
        6 => unsupported("old-style JPEG compression"),
        33003 | 33005 | 34712 => unsupported("JPEG 2000 compression"),
        50002 | 52546 => unsupported("JPEG XL compression"),
        other => unsupported(format!("compression {other}")),
    }
}
