//! Compressed strips too long to hold in memory, as when a whole image is one strip.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::sync::Mutex;

use super::codec::{self, Codec};
use crate::Problem;
use crate::cache::{Cache, lock};
use crate::storage::SharedStorage;

/// A strip is decompressed in chunks of this size.
const CHUNK: usize = 1 << 20;
/// This many chunks are kept for threads that have been overtaken.
const MOST_WAITING: usize = 32;

/// The strips being read, by their offsets.
pub(super) struct LongStrips(Cache<u64, Mutex<Cursor>>);

impl LongStrips {
    /// For an image that is read in `planes` strips at a time.
    pub fn new(planes: usize) -> Self {
        Self(Cache::new(2 * planes))
    }

    /// Fills `out` from `offset` in the decompressed `strip`. It is fast for offsets in roughly rising order.
    pub fn read(
        &self,
        storage: &SharedStorage,
        codec: Codec,
        strip: &Range<u64>,
        mut offset: u64,
        mut out: &mut [u8],
    ) -> Result<(), Problem> {
        let start = || Cursor::new(Section { storage: storage.clone(), rest: strip.clone() }, codec);
        let cursor = self.0.get(strip.start, 1, || start().map(Mutex::new))?;
        let mut cursor = lock(&cursor);
        while !out.is_empty() {
            let (index, skip) = (offset / CHUNK as u64, (offset % CHUNK as u64) as usize);
            if index < cursor.next && !cursor.waiting.contains_key(&index) {
                *cursor = start()?;
            }
            let len = out.len().min(CHUNK - skip);
            cursor.take(index, skip, &mut out[..len])?;
            (offset, out) = (offset + len as u64, &mut out[len..]);
        }
        Ok(())
    }

    pub fn clear(&self) {
        self.0.clear();
    }
}

struct Cursor {
    stream: Box<dyn Read + Send>,
    /// The number of chunks that have been decompressed.
    next: u64,
    waiting: BTreeMap<u64, Chunk>,
}

struct Chunk {
    bytes: Vec<u8>,
    unread: usize,
}

impl Cursor {
    fn new(section: Section, codec: Codec) -> Result<Self, Problem> {
        let stream = codec::stream(codec, BufReader::with_capacity(CHUNK, section))?;
        Ok(Self { stream, next: 0, waiting: BTreeMap::new() })
    }

    /// Copies from a chunk that is waiting or still to come.
    fn take(&mut self, index: u64, skip: usize, out: &mut [u8]) -> Result<(), Problem> {
        let too_short = || Problem::damaged("its strip ends too soon");
        while self.next <= index {
            let mut bytes = vec![0; CHUNK];
            // A stream that has failed must not be read on: skipping past all chunks makes the next reader restart.
            let len = codec::fill(&mut self.stream, &mut bytes).inspect_err(|_| self.next = u64::MAX)?;
            if len == 0 {
                return Err(too_short());
            }
            bytes.truncate(len);
            self.waiting.insert(self.next, Chunk { bytes, unread: len });
            self.next += 1;
            if self.waiting.len() > MOST_WAITING {
                self.waiting.pop_first();
            }
        }
        let chunk = self.waiting.get_mut(&index).ok_or_else(too_short)?;
        out.copy_from_slice(chunk.bytes.get(skip..skip + out.len()).ok_or_else(too_short)?);
        chunk.unread = chunk.unread.saturating_sub(out.len());
        if chunk.unread == 0 {
            self.waiting.remove(&index);
        }
        Ok(())
    }
}

/// A range of a file as a stream.
struct Section {
    storage: SharedStorage,
    rest: Range<u64>,
}

impl Read for Section {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let len = (self.rest.end - self.rest.start).min(out.len() as u64);
        self.storage.read(self.rest.start, &mut out[..len as usize]).map_err(io::Error::other)?;
        self.rest.start += len;
        Ok(len as usize)
    }
}
