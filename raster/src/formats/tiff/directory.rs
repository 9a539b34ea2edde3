//! The container: a chain of directories of tagged values, in classic TIFF or BigTIFF, of either byte order.

use std::collections::HashSet;

use super::foreign;
use super::tag::field;
use crate::Problem;
use crate::storage::SharedStorage;

/// Masks follow their image closely, so the pages of a long stack need not be walked.
const MOST_DIRECTORIES: usize = 64;
/// As in libtiff. Real images have a few dozen.
const MOST_TAGS: u64 = 4096;
/// The most values that a tag may have, and so the most blocks of an image.
const MOST_VALUES: u64 = 1 << 24;

#[derive(Clone)]
pub(super) struct Container {
    pub storage: SharedStorage,
    pub big_endian: bool,
    /// The size of offsets and counts: 4 bytes, or 8 in BigTIFF.
    word: usize,
}

impl Container {
    fn number(&self, bytes: &[u8]) -> u64 {
        let push = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        if self.big_endian { bytes.iter().fold(0, push) } else { bytes.iter().rev().fold(0, push) }
    }

    fn bytes(&self, offset: u64, len: u64) -> Result<Vec<u8>, Problem> {
        // Checked first, so that a false length allocates nothing.
        self.storage.check(offset, len)?;
        let mut bytes = vec![0; usize::try_from(len).map_err(Problem::damaged)?];
        self.storage.fetch(offset, &mut bytes)?;
        Ok(bytes)
    }

    /// The directory at `offset`, and the offset of the next.
    fn directory(&self, offset: u64) -> Result<(Directory, u64), Problem> {
        let (count_len, entry_len) = if self.word == 8 { (8, 20) } else { (2, 12) };
        let count = self.number(&self.bytes(offset, count_len)?);
        if count > MOST_TAGS {
            return Err(Problem::damaged(format!("a directory claims {count} tags")));
        }
        let table = self.bytes(offset + count_len, count * entry_len as u64 + self.word as u64)?;
        let (table, next) = table.split_at(table.len() - self.word);
        let entries = table.chunks_exact(entry_len).map(|entry| Entry {
            tag: self.number(&entry[..2]) as u16,
            field: self.number(&entry[2..4]) as u16,
            count: self.number(&entry[4..4 + self.word]),
            value: entry[4 + self.word..].to_vec(),
        });
        Ok((Directory { container: self.clone(), entries: entries.collect() }, self.number(next)))
    }
}

/// The directories of a file. There is at least one.
pub(super) fn read_all(storage: SharedStorage) -> Result<Vec<Directory>, Problem> {
    let mut head = vec![0; storage.len().min(foreign::SIGNATURE_LEN) as usize];
    storage.fetch(0, &mut head)?;
    let (big_endian, word) = match head[..] {
        [b'I', b'I', 42, 0, ..] => (false, 4),
        [b'M', b'M', 0, 42, ..] => (true, 4),
        [b'I', b'I', 43, 0, ..] => (false, 8),
        [b'M', b'M', 0, 43, ..] => (true, 8),
        [] => return Err(Problem::damaged("it is empty")),
        _ => return Err(Problem::Unsupported(foreign::describe(&head))),
    };
    let container = Container { storage, big_endian, word };
    let mut offset = container.number(&container.bytes(word as u64, word as u64)?);
    let (mut directories, mut seen) = (Vec::new(), HashSet::new());
    while offset != 0 && seen.insert(offset) && directories.len() < MOST_DIRECTORIES {
        let (directory, next) = container.directory(offset)?;
        directories.push(directory);
        offset = next;
    }
    if directories.is_empty() {
        return Err(Problem::damaged("it holds no image"));
    }
    Ok(directories)
}

struct Entry {
    tag: u16,
    field: u16,
    count: u64,
    /// The values if they fit, else their offset.
    value: Vec<u8>,
}

/// The tags of one image. Their values are read when asked for; an absent tag has none.
pub(super) struct Directory {
    pub container: Container,
    entries: Vec<Entry>,
}

impl Directory {
    fn entry(&self, tag: u16) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.tag == tag)
    }

    /// The values of a tag, each made from its bits by `convert`.
    fn values<T>(
        &self,
        tag: u16,
        size_of: impl Fn(u16) -> Option<usize>,
        convert: impl Fn(u64, usize) -> T,
    ) -> Result<Vec<T>, Problem> {
        let Some(entry) = self.entry(tag) else { return Ok(Vec::new()) };
        let size = size_of(entry.field)
            .ok_or_else(|| Problem::damaged(format!("tag {tag} has the unexpected type {}", entry.field)))?;
        if entry.count > MOST_VALUES {
            return Err(Problem::damaged(format!("tag {tag} claims {} values", entry.count)));
        }
        let bytes = match entry.count * size as u64 {
            len if len <= entry.value.len() as u64 => entry.value[..len as usize].to_vec(),
            len => self.container.bytes(self.container.number(&entry.value), len)?,
        };
        Ok(bytes.chunks_exact(size).map(|value| convert(self.container.number(value), size)).collect())
    }

    pub fn integers(&self, tag: u16) -> Result<Vec<u64>, Problem> {
        let size_of = |field| match field {
            field::BYTE | field::SIGNED_BYTE => Some(1),
            field::SHORT | field::SIGNED_SHORT => Some(2),
            field::LONG | field::SIGNED_LONG => Some(4),
            field::LONG8 | field::SIGNED_LONG8 => Some(8),
            _ => None,
        };
        self.values(tag, size_of, |bits, _| bits)
    }

    pub fn integer(&self, tag: u16) -> Result<Option<u64>, Problem> {
        Ok(self.integers(tag)?.first().copied())
    }

    pub fn reals(&self, tag: u16) -> Result<Vec<f64>, Problem> {
        let size_of = |field| match field {
            field::FLOAT => Some(4),
            field::DOUBLE => Some(8),
            _ => None,
        };
        self.values(tag, size_of, |bits, size| match size {
            4 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        })
    }

    /// The first value of a tag that holds fractions.
    pub fn fraction(&self, tag: u16) -> Result<Option<f64>, Problem> {
        let pairs = self.values(tag, |field| (field == field::RATIONAL).then_some(8), |bits, _| bits)?;
        Ok(pairs.first().map(|&bits| {
            let [high, low] = [bits >> 32, bits & u64::from(u32::MAX)].map(|half| half as f64);
            if self.container.big_endian { high / low } else { low / high }
        }))
    }

    pub fn bytes(&self, tag: u16) -> Result<Vec<u8>, Problem> {
        let size_of = |field| matches!(field, field::BYTE | field::ASCII | field::UNDEFINED).then_some(1);
        self.values(tag, size_of, |bits, _| bits as u8)
    }

    /// The text of a tag. Where it is not UTF-8, bytes outside ASCII become `?`, so that offsets into it hold.
    pub fn text(&self, tag: u16) -> Result<String, Problem> {
        let text = String::from_utf8(self.bytes(tag)?).unwrap_or_else(|error| {
            error.as_bytes().iter().map(|&byte| if byte.is_ascii() { byte as char } else { '?' }).collect()
        });
        Ok(text.trim_end_matches('\0').to_owned())
    }
}
