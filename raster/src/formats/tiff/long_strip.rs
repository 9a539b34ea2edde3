//! Compressed strips too long to hold in memory, as when a whole image is one strip.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::codec::{self, Codec};
use crate::Problem;
use crate::pixels::cache::{Cache, lock};
use crate::storage::SharedStorage;

/// A strip is decompressed in chunks of this size.
const CHUNK: usize = 1 << 20;
/// This many chunks are kept for threads that have been overtaken.
const MOST_WAITING: usize = 32;

#[derive(Clone)]
pub(super) struct Strip {
    pub storage: SharedStorage,
    pub codec: Codec,
    pub extent: Range<u64>,
    /// The size of its rows, decompressed.
    pub size: u64,
}

/// The strips that have been read from, by their offsets.
pub(super) struct LongStrips {
    cursors: Cache<u64, Mutex<Cursor>>,
    /// `None` for a strip that has been read to its end, and so has passed its checksum.
    unverified: Mutex<BTreeMap<u64, Option<Strip>>>,
}

impl LongStrips {
    /// For an image that is read in `planes` strips at a time.
    pub fn new(planes: usize) -> Self {
        Self { cursors: Cache::new(2 * planes), unverified: Mutex::default() }
    }

    /// Fills `out` from `offset` in the decompressed `strip`. It is fast for offsets in roughly rising order.
    pub fn read(&self, strip: &Strip, mut offset: u64, mut out: &mut [u8]) -> Result<(), Problem> {
        lock(&self.unverified).entry(strip.extent.start).or_insert_with(|| Some(strip.clone()));
        let is_last = offset + out.len() as u64 == strip.size;
        let cursor = self.cursor(strip)?;
        let mut cursor = lock(&cursor);
        while !out.is_empty() {
            let (index, skip) = (offset / CHUNK as u64, (offset % CHUNK as u64) as usize);
            if index < cursor.next && !cursor.waiting.contains_key(&index) {
                *cursor = Cursor::new(strip)?;
            }
            let len = out.len().min(CHUNK - skip);
            cursor.take(index, skip, &mut out[..len])?;
            (offset, out) = (offset + len as u64, &mut out[len..]);
        }
        // Now it costs nothing. Later the cursor may be gone.
        if is_last { self.finish(strip, &mut cursor) } else { Ok(()) }
    }

    /// Decompresses the rest of each strip that has been read only in part, since its checksum comes last.
    pub fn verify(&self) -> Result<(), Problem> {
        let strips: Vec<_> = lock(&self.unverified).values().flatten().cloned().collect();
        strips.iter().try_for_each(|strip| self.finish(strip, &mut lock(&*self.cursor(strip)?)))
    }

    pub fn clear(&self) {
        self.cursors.clear();
    }

    fn cursor(&self, strip: &Strip) -> Result<Arc<Mutex<Cursor>>, Problem> {
        self.cursors.get(strip.extent.start, 1, || Cursor::new(strip).map(Mutex::new))
    }

    fn finish(&self, strip: &Strip, cursor: &mut Cursor) -> Result<(), Problem> {
        if matches!(lock(&self.unverified).get(&strip.extent.start), Some(None)) {
            return Ok(());
        }
        if cursor.next == SPENT {
            *cursor = Cursor::new(strip)?;
        }
        let unread = strip.size.saturating_sub(std::mem::replace(&mut cursor.next, SPENT) * CHUNK as u64);
        codec::finish(strip.codec, &mut cursor.stream, unread, strip.size)?;
        lock(&self.unverified).insert(strip.extent.start, None);
        Ok(())
    }
}

/// The position of a stream that has failed or ended. It lies past all chunks, which makes the next reader restart.
const SPENT: u64 = u64::MAX;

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
    fn new(strip: &Strip) -> Result<Self, Problem> {
        let section = Section { storage: strip.storage.clone(), rest: strip.extent.clone() };
        let stream = codec::stream(strip.codec, BufReader::with_capacity(CHUNK, section))?;
        Ok(Self { stream, next: 0, waiting: BTreeMap::new() })
    }

    /// Copies from a chunk that is waiting or still to come.
    fn take(&mut self, index: u64, skip: usize, out: &mut [u8]) -> Result<(), Problem> {
        let too_short = || Problem::damaged("its strip ends too soon");
        while self.next <= index {
            let mut bytes = vec![0; CHUNK];
            let len = codec::fill(&mut self.stream, &mut bytes).inspect_err(|_| self.next = SPENT)?;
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
