//! The compression schemes of TIFF that work on plain bytes.

use std::io::{self, Read};

use crate::Problem;

/// Four times what the strongest preset needs.
const LZMA_MEMORY_KIB: u32 = 256 << 10;
/// A stream may hold this many bytes past its last row, or as many again as its block. Writers pad the last strip.
const MOST_SURPLUS: u64 = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Codec {
    None,
    PackBits,
    Lzw,
    Deflate,
    Zstd,
    Lzma,
}

impl Codec {
    /// Whether a stream may end with a checksum.
    fn has_checksum(self) -> bool {
        matches!(self, Self::Deflate | Self::Zstd | Self::Lzma)
    }
}

/// The state that a thread's decompressors keep from block to block.
#[derive(Default)]
pub(super) struct Decompressor {
    lzw: Option<weezl::decode::Decoder>,
    #[cfg(feature = "c-codecs")]
    deflate: Option<libdeflater::Decompressor>,
    #[cfg(feature = "c-codecs")]
    zstd: Option<zstd::bulk::Decompressor<'static>>,
}

impl Decompressor {
    /// Decompresses until `input` ends or `out` is full, and gives the number of bytes written.
    pub fn run(&mut self, codec: Codec, input: &[u8], out: &mut [u8]) -> Result<usize, Problem> {
        // The C libraries are faster, but refuse a block with surplus data and say little about damage.
        // In both cases the streaming decoder has the last word.
        #[cfg(feature = "c-codecs")]
        if let Some(len) = self.run_at_once(codec, input, out) {
            return Ok(len);
        }
        match codec {
            Codec::Lzw => {
                let mut decoder = self.lzw.take().unwrap_or_else(lzw_decoder);
                decoder.reset();
                let mut stream = Lzw { input, decoder };
                let len = fill(&mut stream, out);
                self.lzw = Some(stream.decoder);
                len
            }
            _ => {
                let mut stream = stream(codec, input)?;
                let len = fill(&mut stream, out)?;
                finish(codec, &mut stream, 0, out.len() as u64).map(|()| len)
            }
        }
    }

    #[cfg(feature = "c-codecs")]
    fn run_at_once(&mut self, codec: Codec, input: &[u8], out: &mut [u8]) -> Option<usize> {
        match codec {
            Codec::Deflate => self.deflate.get_or_insert_default().zlib_decompress(input, out).ok(),
            Codec::Zstd => self.zstd.get_or_insert_default().decompress_to_buffer(input, out).ok(),
            _ => None,
        }
    }
}

/// The decompressed bytes of `input`.
pub(super) fn stream<'a>(
    codec: Codec,
    input: impl io::BufRead + Send + 'a,
) -> Result<Box<dyn Read + Send + 'a>, Problem> {
    Ok(match codec {
        Codec::None => Box::new(input),
        Codec::PackBits => Box::new(PackBits { input, left: 0, repeated: None }),
        Codec::Lzw => Box::new(Lzw { input, decoder: lzw_decoder() }),
        Codec::Deflate => Box::new(Deflate { input, state: zlib_rs::Inflate::new(true, 15) }),
        #[cfg(feature = "c-codecs")]
        Codec::Zstd => Box::new(zstd::Decoder::with_buffer(input).map_err(Problem::damaged)?.single_frame()),
        #[cfg(not(feature = "c-codecs"))]
        Codec::Zstd => Box::new(Zstd(ruzstd::decoding::StreamingDecoder::new(input).map_err(Problem::damaged)?)),
        Codec::Lzma => Box::new(lzma_rust2::XzReader::new_mem_limit(input, false, LZMA_MEMORY_KIB)),
    })
}

/// Reads until `stream` ends or `out` is full, and gives the number of bytes read.
pub(super) fn fill(stream: &mut dyn Read, out: &mut [u8]) -> Result<usize, Problem> {
    let mut len = 0;
    while len < out.len() {
        match stream.read(&mut out[len..]) {
            Ok(0) => break,
            Ok(count) => len += count,
            Err(error) => return Err(cause(error)),
        }
    }
    Ok(len)
}

/// Reads on to the end of a stream, which verifies its checksum. `unread` of the `size` bytes of its block are left.
pub(super) fn finish(codec: Codec, stream: &mut dyn Read, unread: u64, size: u64) -> Result<(), Problem> {
    let most = unread + size.max(MOST_SURPLUS);
    if codec.has_checksum() && io::copy(&mut stream.take(most + 1), &mut io::sink()).map_err(cause)? > most {
        return Err(Problem::damaged(format!("it holds far more than its {size} bytes")));
    }
    Ok(())
}

/// A failure to read the file passes through a decompressor. Any other is damage.
fn cause(error: io::Error) -> Problem {
    error.downcast().unwrap_or_else(Problem::damaged)
}

fn lzw_decoder() -> weezl::decode::Decoder {
    // Some writers leave out the end code, so nothing may be decoded past the last sample.
    weezl::decode::Configuration::with_tiff_size_switch(weezl::BitOrder::Msb, 8).with_yield_on_full_buffer(true).build()
}

struct Lzw<R> {
    input: R,
    decoder: weezl::decode::Decoder,
}

impl<R: io::BufRead> Read for Lzw<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        loop {
            let step = self.decoder.decode_bytes(self.input.fill_buf()?, out);
            self.input.consume(step.consumed_in);
            let status = step.status.map_err(io::Error::other)?;
            if step.consumed_out > 0 || step.consumed_in == 0 || matches!(status, weezl::LzwStatus::Done) {
                return Ok(step.consumed_out);
            }
        }
    }
}

struct Deflate<R> {
    input: R,
    state: zlib_rs::Inflate,
}

impl<R: io::BufRead> Read for Deflate<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        loop {
            let before = (self.state.total_in(), self.state.total_out());
            let status = self.state.decompress(self.input.fill_buf()?, out, zlib_rs::InflateFlush::NoFlush);
            let status =
                status.map_err(|error| io::Error::other(self.state.error_message().unwrap_or(error.as_str())))?;
            let (read, written) = (self.state.total_in() - before.0, self.state.total_out() - before.1);
            self.input.consume(read as usize);
            if written > 0 || status == zlib_rs::Status::StreamEnd {
                return Ok(written as usize);
            }
            if read == 0 {
                return Err(io::Error::other("its Deflate data ends before the checksum"));
            }
        }
    }
}

/// The decoder computes the checksum, but leaves the comparison to us.
#[cfg(any(test, not(feature = "c-codecs")))]
struct Zstd<R: Read>(ruzstd::decoding::StreamingDecoder<R, ruzstd::decoding::FrameDecoder>);

#[cfg(any(test, not(feature = "c-codecs")))]
impl<R: Read> Read for Zstd<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let len = self.0.read(out)?;
        let stored = self.0.decoder.get_checksum_from_data();
        if len == 0 && stored.is_some() && stored != self.0.decoder.get_calculated_checksum() {
            return Err(io::Error::other("its Zstandard checksum is wrong"));
        }
        Ok(len)
    }
}

struct PackBits<R> {
    input: R,
    /// The bytes still to come from the current run.
    left: usize,
    /// The byte that the run repeats, unless it is literal.
    repeated: Option<u8>,
}

impl<R: io::BufRead> PackBits<R> {
    fn byte(&mut self) -> io::Result<Option<u8>> {
        self.input.by_ref().bytes().next().transpose()
    }
}

impl<R: io::BufRead> Read for PackBits<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.left == 0 {
            (self.left, self.repeated) = match self.byte()? {
                None => return Ok(0),
                Some(128) => continue,
                Some(header @ ..128) => (usize::from(header) + 1, None),
                Some(header) => (257 - usize::from(header), self.byte()?),
            };
        }
        let mut len = self.left.min(out.len());
        match self.repeated {
            Some(byte) => out[..len].fill(byte),
            None => len = self.input.read(&mut out[..len])?,
        }
        self.left -= len;
        Ok(len)
    }
}

#[cfg(all(test, feature = "c-codecs"))]
mod tests {
    use super::*;

    #[test]
    fn the_rust_decoder_checks_zstandards_checksum() {
        let bytes: Vec<u8> = (0..300_000u32).map(|index| (index / 7) as u8).collect();
        let decode = |frame: &[u8]| {
            let mut out = Vec::new();
            Zstd(ruzstd::decoding::StreamingDecoder::new(frame).unwrap()).read_to_end(&mut out).map(|_| out)
        };
        let mut compressor = zstd::bulk::Compressor::new(1).unwrap();
        assert_eq!(decode(&compressor.compress(&bytes).unwrap()).unwrap(), bytes);
        compressor.include_checksum(true).unwrap();
        let mut frame = compressor.compress(&bytes).unwrap();
        assert_eq!(decode(&frame).unwrap(), bytes);
        *frame.last_mut().unwrap() ^= 1;
        assert!(decode(&frame).unwrap_err().to_string().contains("checksum"));
    }
}
