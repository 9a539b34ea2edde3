//! Range requests for one file, with their checks.

mod failure;
mod network;
mod options;
mod proxy;
mod relay;
mod trust;

use std::io::Read;
use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use ureq::http::StatusCode;
use url::Url;

use self::failure::{Failure, lasting, passing, refusal, retrying};
pub use self::options::HttpOptions;
use crate::Problem;
use crate::pixels::cache::lock;

type Reply = ureq::http::Response<ureq::Body>;

fn header<'a>(reply: &'a Reply, name: &str) -> Option<&'a str> {
    reply.headers().get(name).and_then(|value| value.to_str().ok())
}

/// Requests ranges of one URL.
pub(super) struct Client {
    pub url: Url,
    pub options: HttpOptions,
    /// Where `url` redirected to last.
    target: Mutex<Option<Url>>,
    /// That of the first reply, which all later ones must repeat.
    version: OnceLock<Version>,
}

#[derive(Clone, PartialEq)]
struct Version {
    len: u64,
    tag: Option<String>,
    modified: Option<String>,
}

/// The first reply for a file that may be small, or missing.
pub(super) enum Start {
    Range(Vec<u8>),
    /// The server ignored the range, as many do for what they make on the fly.
    Whole(Vec<u8>),
}

impl Client {
    pub fn new(url: Url, options: &HttpOptions) -> Self {
        Self { url, options: options.clone(), target: Mutex::default(), version: OnceLock::new() }
    }

    /// The size of the file, once a request for a range has succeeded.
    pub fn len(&self) -> u64 {
        self.version.get().map_or(0, |version| version.len)
    }

    /// Whether the last reply came from another URL.
    pub fn is_redirected(&self) -> bool {
        lock(&self.target).is_some()
    }

    /// The bytes of a non-empty `range`, less any past the end of the file.
    pub fn get(&self, range: Range<u64>) -> Result<Vec<u8>, Problem> {
        self.request(&range, |reply| self.read_range(reply, &range))
    }

    /// As [`Self::get`] from the start, but takes up to `most` bytes of a file that comes whole.
    pub fn start(&self, len: u64, most: u64) -> Result<Start, Problem> {
        self.request(&(0..len), |reply| match reply.status() {
            StatusCode::OK => {
                require_plain(&reply)?;
                let mut bytes = Vec::new();
                let outcome = reply.into_body().into_reader().take(most).read_to_end(&mut bytes);
                outcome.map(|_| Start::Whole(bytes)).map_err(|error| self.options.network().explain(error.into(), ""))
            }
            StatusCode::NO_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE => Ok(Start::Whole(Vec::new())),
            _ => self.read_range(reply, &(0..len)).map(Start::Range),
        })
    }

    fn request<T>(&self, range: &Range<u64>, read: impl Fn(Reply) -> Result<T, Failure>) -> Result<T, Problem> {
        let from = |start: Url| {
            let (reply, target) = self.options.network().follow(start, &self.url, range)?;
            read(reply).inspect(|_| *lock(&self.target) = Some(target).filter(|target| *target != self.url))
        };
        retrying(self.options.retries, || {
            let Some(target) = lock(&self.target).clone() else { return from(self.url.clone()) };
            match from(target).inspect_err(|_| *lock(&self.target) = None) {
                // Its signature may have expired.
                Err(Failure::Lasting(_)) => from(self.url.clone()),
                outcome => outcome,
            }
        })
    }

    fn read_range(&self, reply: Reply, range: &Range<u64>) -> Result<Vec<u8>, Failure> {
        let (sent, total) = match reply.status() {
            StatusCode::PARTIAL_CONTENT => header(&reply, "Content-Range")
                .and_then(content_range)
                .ok_or_else(|| lasting("the server's reply has no usable Content-Range"))?,
            // A file that lies within the range may come whole.
            StatusCode::OK => match reply.body().content_length() {
                Some(len) if range.start == 0 && len <= range.end => (0..len, len),
                _ => return Err(lasting("the server ignores range requests; download the file and read the copy")),
            },
            _ => return Err(refusal(&reply)),
        };
        require_plain(&reply)?;
        let [tag, modified] = ["ETag", "Last-Modified"].map(|name| header(&reply, name).map(str::to_owned));
        // A strong tag vouches for the bytes, while the copies in a network of caches may differ in their dates.
        let modified = modified.filter(|_| tag.as_ref().is_none_or(|tag| tag.starts_with("W/")));
        let version = Version { len: total, tag, modified };
        if *self.version.get_or_init(|| version.clone()) != version {
            return Err(lasting("the file changed on the server while it was being read"));
        }
        if sent != (range.start..range.end.min(total)) {
            return Err(lasting(format!("the server sent the range {sent:?} when asked for {range:?}")));
        }

        let len = sent.end - sent.start;
        let mut bytes = Vec::with_capacity(len as usize);
        // Asking for one byte more sees the end of the body, which frees the connection for the next request.
        let outcome = reply.into_body().into_reader().take(len + 1).read_to_end(&mut bytes);
        match (bytes.len() as u64, outcome.map_err(ureq::Error::from)) {
            (got, _) if got == len => Ok(bytes),
            (got, _) if got > len => Err(lasting(format!("the server sent more than the {len} bytes asked for"))),
            (_, Err(error @ ureq::Error::Timeout(_))) => Err(self.options.network().explain(error, "")),
            (got, _) => Err(passing(format!("the server cut its reply short, at {got} of {len} bytes"))),
        }
    }
}

fn require_plain(reply: &Reply) -> Result<(), Failure> {
    match header(reply, "Content-Encoding").filter(|encoding| *encoding != "identity") {
        Some(encoding) => Err(lasting(format!("the server sends the file encoded as {encoding}, which has no ranges"))),
        None => Ok(()),
    }
}

/// The range and the total of `bytes 0-99/1000`.
fn content_range(header: &str) -> Option<(Range<u64>, u64)> {
    let (range, total) = header.strip_prefix("bytes ")?.split_once('/')?;
    let (first, last) = range.split_once('-')?;
    let (range, total) = (first.parse().ok()?..last.parse::<u64>().ok()?.checked_add(1)?, total.parse().ok()?);
    (!range.is_empty()).then_some((range, total))
}
