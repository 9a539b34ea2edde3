//! A file on a server, read in few, large requests that run ahead of the decoders.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use url::Url;

use super::http::{Client, HttpOptions, Start};
use super::{InMemory, SharedStorage, Storage};
use crate::Problem;
use crate::pixels::cache::{Cache, lock};

/// Headers are read in pages of this size.
const PAGE: u64 = 64 << 10;
/// Blocks are merged into requests within batches of about this many bytes.
#[cfg(feature = "threads")]
const BATCH: u64 = 2 << 20;
/// Fetching this many unwanted bytes costs less than another request.
#[cfg(feature = "threads")]
const LARGEST_GAP: u64 = 16 << 10;
/// The number of requests that run ahead of the one being read.
const READ_AHEAD: usize = 3;
const CACHE_BYTES: usize = 24 << 20;

pub(crate) struct RemoteFile {
    downloads: Arc<Downloads>,
    plan: Mutex<Arc<Plan>>,
}

struct Downloads {
    client: Client,
    cache: Cache<(u64, u64), Vec<u8>>,
}

impl Downloads {
    fn get(&self, range: &Range<u64>) -> Result<Arc<Vec<u8>>, Problem> {
        let len = (range.end - range.start) as usize;
        self.cache.get((range.start, range.end), len, || self.client.get(range.clone()))
    }
}

/// The requests that cover the expected reads, in the order of those.
#[derive(Default)]
struct Plan {
    requests: Vec<Range<u64>>,
    /// The request that holds the expected range starting at each offset.
    by_offset: BTreeMap<u64, usize>,
    /// The number of requests that have been started.
    started: AtomicUsize,
}

impl Plan {
    #[cfg(feature = "threads")]
    fn new(ranges: &mut dyn Iterator<Item = Range<u64>>) -> Self {
        let mut plan = Self::default();
        let (mut batch, mut bytes) = (Vec::new(), 0);
        for range in ranges.filter(|range| !range.is_empty() && range.end - range.start <= 4 * BATCH) {
            // A block that several windows share is fetched for the first.
            if plan.by_offset.contains_key(&range.start) {
                continue;
            }
            plan.by_offset.insert(range.start, 0);
            bytes += range.end - range.start;
            batch.push(range);
            if bytes >= BATCH {
                plan.merge(std::mem::take(&mut batch));
                bytes = 0;
            }
        }
        plan.merge(batch);
        plan
    }

    #[cfg(feature = "threads")]
    fn merge(&mut self, mut batch: Vec<Range<u64>>) {
        batch.sort_by_key(|range| range.start);
        let first = self.requests.len();
        for range in batch {
            match self.requests[first..].last_mut() {
                Some(last) if range.start <= last.end + LARGEST_GAP && last.end - last.start < 2 * BATCH => {
                    last.end = last.end.max(range.end);
                }
                _ => self.requests.push(range.clone()),
            }
            self.by_offset.insert(range.start, self.requests.len() - 1);
        }
    }

    fn request_holding(&self, range: &Range<u64>) -> Option<usize> {
        let (_, &index) = self.by_offset.range(..=range.start).next_back()?;
        (range.end <= self.requests[index].end).then_some(index)
    }
}

/// What a server has at the URL of a file that need not exist.
pub(crate) enum Neighbour {
    Absent,
    Refused(Problem),
    /// The raster again, from a server that pays no heed to the end of the path.
    Same,
    /// There is no storage if it came whole, and was too large.
    Found {
        head: Vec<u8>,
        storage: Option<SharedStorage>,
        is_redirected: bool,
    },
}

impl RemoteFile {
    pub fn open(url: &str, options: &HttpOptions) -> Result<Self, Problem> {
        let url = Url::parse(url).map_err(|error| Problem::Http(format!("the URL is not valid: {error}")))?;
        let file = Self::new(Client::new(url, options));
        file.downloads.get(&(0..PAGE))?;
        Ok(file)
    }

    fn new(client: Client) -> Self {
        Self { downloads: Arc::new(Downloads { client, cache: Cache::new(CACHE_BYTES) }), plan: Mutex::default() }
    }

    pub fn url(&self) -> &Url {
        &self.downloads.client.url
    }

    /// Asks for another file, with the same options. If it comes whole, it may have up to `most` bytes.
    pub fn neighbour(&self, url: Url, most: u64) -> Result<Neighbour, Problem> {
        let client = Client::new(url, &self.downloads.client.options);
        let (start, is_redirected) = (client.start(PAGE, most + 1), client.is_redirected());
        let (head, storage): (_, Option<SharedStorage>) = match start {
            Ok(Start::Range(head)) => {
                let file = Self::new(client);
                file.downloads.cache.get((0, PAGE), head.len(), || Ok::<_, Problem>(head.clone()))?;
                (head, Some(Arc::new(file)))
            }
            Ok(Start::Whole(bytes)) => {
                let head = bytes[..bytes.len().min(PAGE as usize)].to_vec();
                (head, (bytes.len() as u64 <= most).then(|| Arc::new(InMemory(bytes)) as _))
            }
            Err(Problem::Io(error)) if error.kind() == ErrorKind::NotFound => return Ok(Neighbour::Absent),
            Err(refusal @ Problem::Io(_)) => return Ok(Neighbour::Refused(refusal)),
            Err(problem) => return Err(problem),
        };
        let is_as_long = storage.as_ref().is_some_and(|storage| storage.len() == self.len());
        let is_same = is_as_long && head == *self.downloads.get(&(0..PAGE))?;
        Ok(if is_same { Neighbour::Same } else { Neighbour::Found { head, storage, is_redirected } })
    }

    fn read_ahead(&self, plan: &Plan, current: usize) {
        let end = plan.requests.len().min(current + 1 + READ_AHEAD);
        let start = plan.started.fetch_max(end, Ordering::Relaxed).max(current + 1);
        for range in plan.requests.get(start..end).unwrap_or_default() {
            let (downloads, range) = (self.downloads.clone(), range.clone());
            // A failure here is harmless: the reader that needs the range asks again and reports it.
            let _ = std::thread::Builder::new().spawn(move || downloads.get(&range).map(drop));
        }
    }
}

impl Storage for RemoteFile {
    fn len(&self) -> u64 {
        self.downloads.client.len()
    }

    fn fetch(&self, offset: u64, out: &mut [u8]) -> Result<(), Problem> {
        if out.is_empty() {
            return Ok(());
        }
        let wanted = offset..offset + out.len() as u64;
        let plan = lock(&self.plan).clone();
        let request = match plan.request_holding(&wanted).filter(|_| wanted.end > PAGE) {
            Some(index) => {
                self.read_ahead(&plan, index);
                plan.requests[index].clone()
            }
            None => offset / PAGE * PAGE..wanted.end.next_multiple_of(PAGE),
        };
        let bytes = self.downloads.get(&request)?;
        out.copy_from_slice(&bytes[(offset - request.start) as usize..][..out.len()]);
        Ok(())
    }

    #[cfg(feature = "threads")]
    fn expect(&self, ranges: &mut dyn Iterator<Item = Range<u64>>) {
        *lock(&self.plan) = Arc::new(Plan::new(ranges));
    }

    fn rest(&self) {
        *lock(&self.plan) = Arc::default();
        self.downloads.cache.clear();
    }
}
