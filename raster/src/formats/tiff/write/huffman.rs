//! Deflate without a search for matches: one Huffman code, and runs of one byte. On noise, as in the low bytes of
//! measurements, a search finds nothing and takes most of the time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::pixels::buffer::vectorized;

/// Bytes, the end of the block, and lengths.
const SYMBOLS: usize = 286;
const END_OF_BLOCK: usize = 256;
/// Four codes then fit a word, beside the bits that are left of a byte.
const LONGEST_CODE: u32 = 14;
/// Bytes are taken four at a time, which is also the shortest run.
const QUAD: usize = 4;
const LONGEST_RUN: usize = 256;
const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];
/// More than the headers and the checksum take.
const OVERHEAD: usize = 256;

/// A code for any bytes, fitted to a sample of them.
pub(super) struct Code {
    /// For each symbol, its bits in the order in which they are written, and their number.
    bits: [u32; SYMBOLS],
    lengths: [u32; SYMBOLS],
    /// What the sample takes.
    pub sample_bytes: usize,
}

/// Takes the tokens of some bytes.
trait Tokens {
    /// At most [`QUAD`].
    fn literals(&mut self, bytes: &[u8]);
    /// So many more of the byte before.
    fn run(&mut self, len: usize);
}

#[inline(always)]
fn tokenize(bytes: &[u8], tokens: &mut impl Tokens) {
    let Some((mut before, mut rest)) = bytes.split_first().map(|(&first, rest)| (first, rest)) else { return };
    tokens.literals(&[before]);
    while let Some((quad, after)) = rest.split_first_chunk::<QUAD>() {
        if u32::from_ne_bytes(*quad) == u32::from(before) * 0x0101_0101 {
            let len = run_length(&rest[..rest.len().min(LONGEST_RUN)], before);
            tokens.run(len);
            rest = &rest[len..];
        } else {
            tokens.literals(quad);
            (before, rest) = (quad[QUAD - 1], after);
        }
    }
    tokens.literals(rest);
}

/// How many of the first bytes equal `byte`.
#[inline(always)]
fn run_length(bytes: &[u8], byte: u8) -> usize {
    let (words, rest) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let differences = u64::from_le_bytes(*word) ^ (u64::from(byte) * 0x0101_0101_0101_0101);
        if differences != 0 {
            return 8 * index + differences.trailing_zeros() as usize / 8;
        }
    }
    8 * words.len() + rest.iter().take_while(|&&next| next == byte).count()
}

/// The symbol of a run, with its extra bits and their number.
#[inline(always)]
fn length_symbol(len: usize) -> (usize, u32, u32) {
    let beyond = len as u32 - 3;
    let extra = (beyond | 4).ilog2() - 2;
    (END_OF_BLOCK + 1 + (4 * extra + (beyond >> extra)) as usize, beyond & ((1 << extra) - 1), extra)
}

struct Counts {
    symbols: [u32; SYMBOLS],
    /// Those that follow the symbols of runs.
    extra_bits: usize,
}

impl Tokens for Counts {
    fn literals(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.symbols[usize::from(byte)] += 1);
    }

    fn run(&mut self, len: usize) {
        let (symbol, _, extra) = length_symbol(len);
        self.symbols[symbol] += 1;
        self.extra_bits += extra as usize + 1;
    }
}

impl Code {
    pub fn fitted_to(sample: &[u8]) -> Self {
        let mut counts = Counts { symbols: [0; SYMBOLS], extra_bits: 0 };
        tokenize(sample, &mut counts);
        // What the sample lacks needs a code too. Flatter weights make the longest code shorter.
        let mut attempts = (0..).map(|shift| code_lengths(counts.symbols.map(|count| (count >> shift) + 1)));
        let lengths = attempts.find(|lengths| lengths.iter().all(|&length| length <= LONGEST_CODE));
        let lengths = lengths.expect("equal weights give codes of nine bits");
        let (mut bits, mut next) = ([0; SYMBOLS], 0u32);
        for length in 1..=LONGEST_CODE {
            next <<= 1;
            for symbol in (0..SYMBOLS).filter(|&symbol| lengths[symbol] == length) {
                bits[symbol] = next.reverse_bits() >> (32 - length);
                next += 1;
            }
        }
        let coded: usize = counts.symbols.iter().zip(lengths).map(|(&count, length)| (count * length) as usize).sum();
        Self { bits, lengths, sample_bytes: (coded + counts.extra_bits) / 8 }
    }

    /// The room that so many bytes may need.
    pub fn bound(len: usize) -> usize {
        len.div_ceil(8) * LONGEST_CODE as usize + OVERHEAD
    }

    /// Writes a zlib stream of `bytes`, and gives its length.
    pub fn compress(&self, bytes: &[u8], out: &mut [u8]) -> usize {
        out[..2].copy_from_slice(&ZLIB_HEADER);
        let len = vectorized(
            #[inline(always)]
            || {
                let mut writer = Writer { code: self, out: &mut *out, len: 2, held: 0, count: 0 };
                writer.header();
                tokenize(bytes, &mut writer);
                writer.put(self.bits[END_OF_BLOCK].into(), self.lengths[END_OF_BLOCK]);
                writer.put(0, 7);
                writer.len
            },
        );
        out[len..][..4].copy_from_slice(&libdeflater::adler32(bytes).to_be_bytes());
        len + 4
    }
}

/// The depth of each symbol in Huffman's tree.
fn code_lengths(weights: [u32; SYMBOLS]) -> [u32; SYMBOLS] {
    let mut trees: BinaryHeap<_> = weights.into_iter().zip(0..).map(Reverse).collect();
    let (mut parents, mut depths) = ([0; 2 * SYMBOLS - 2], [0; 2 * SYMBOLS - 1]);
    for node in SYMBOLS..depths.len() {
        let [(a, left), (b, right)] = [(); 2].map(|()| trees.pop().expect("each node joins two trees").0);
        (parents[left], parents[right]) = (node, node);
        trees.push(Reverse((a + b, node)));
    }
    (0..parents.len()).rev().for_each(|node| depths[node] = depths[parents[node]] + 1);
    std::array::from_fn(|symbol| depths[symbol])
}

struct Writer<'a> {
    code: &'a Code,
    out: &'a mut [u8],
    /// The whole bytes that are written.
    len: usize,
    /// The bits that follow them, fewer than 8.
    held: u64,
    count: u32,
}

impl Writer<'_> {
    /// At most 56 bits.
    #[inline(always)]
    fn put(&mut self, bits: u64, count: u32) {
        let (held, count) = (self.held | bits << self.count, self.count + count);
        self.out[self.len..self.len + 8].copy_from_slice(&held.to_le_bytes());
        (self.len, self.held, self.count) = (self.len + count as usize / 8, held >> (count & 56), count % 8);
    }

    /// That of a last block with codes of its own. Their lengths take four bits each, and there are two distances of
    /// one bit.
    #[inline(always)]
    fn header(&mut self) {
        self.put(0b101, 3);
        self.put((SYMBOLS - 257) as u64 | 1 << 5 | 15 << 10, 14);
        // The three symbols for repeats come first, and are not used.
        (0..19).for_each(|index| self.put(if index < 3 { 0 } else { 4 }, 3));
        for length in self.code.lengths.into_iter().chain([1, 1]) {
            self.put((length.reverse_bits() >> 28).into(), 4);
        }
    }
}

impl Tokens for Writer<'_> {
    #[inline(always)]
    fn literals(&mut self, bytes: &[u8]) {
        let (mut bits, mut count) = (0, 0);
        for &byte in bytes {
            bits |= u64::from(self.code.bits[usize::from(byte)]) << count;
            count += self.code.lengths[usize::from(byte)];
        }
        self.put(bits, count);
    }

    #[inline(always)]
    fn run(&mut self, len: usize) {
        let (symbol, extra, extra_count) = length_symbol(len);
        let length = self.code.lengths[symbol];
        // The distance, 1, is a bit of 0.
        self.put((self.code.bits[symbol] | extra << length).into(), length + extra_count + 1);
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn any_bytes_come_back_whatever_the_sample_was() {
        let mut rng = StdRng::seed_from_u64(1);
        let noise: Vec<u8> = (0..40_000).map(|_| rng.random()).collect();
        let skewed: Vec<u8> = (0..400_000).map(|_| rng.random::<u32>().leading_zeros() as u8).collect();
        let runs: Vec<u8> = (0..704).flat_map(|len| vec![rng.random(); len]).collect();
        let cases = [&noise[..], &skewed, &runs, &[7; 11], &[1, 2], &[]];
        for (sample, bytes) in cases.iter().flat_map(|sample| cases.map(|bytes| (sample, bytes))) {
            let (code, mut stream) = (Code::fitted_to(sample), vec![0xff; Code::bound(bytes.len())]);
            let (len, mut back) = (code.compress(bytes, &mut stream), vec![0; bytes.len() + 1]);
            let mut inflate = zlib_rs::Inflate::new(true, 15);
            let status = inflate.decompress(&stream[..len], &mut back, zlib_rs::InflateFlush::Finish);
            assert_eq!((status, inflate.total_in()), (Ok(zlib_rs::Status::StreamEnd), len as u64));
            assert_eq!(&back[..inflate.total_out() as usize], bytes);
            if *sample == bytes {
                assert!((code.sample_bytes..code.sample_bytes + OVERHEAD).contains(&len));
            }
        }
    }
}
