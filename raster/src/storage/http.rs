//! One range request, with its checks and retries.

use std::io::{self, Read};
use std::net::IpAddr;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ureq::http::{StatusCode, Uri};
use ureq::tls::{PemItem, RootCerts, TlsConfig};

use crate::{Error, Problem};

const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// How a raster is read from a server.
///
/// ```
/// let patient = treefold_raster::HttpOptions::new().timeout(std::time::Duration::from_secs(120)).retries(8);
/// ```
#[derive(Clone, Debug)]
pub struct HttpOptions {
    timeout: Duration,
    retries: u32,
    roots: RootCerts,
}

impl Default for HttpOptions {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(30), retries: 3, roots: RootCerts::WebPki }
    }
}

impl HttpOptions {
    /// The defaults, which each method states.
    pub fn new() -> Self {
        Self::default()
    }

    /// How long the server may stay silent before a request fails. The default is 30 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// How often a request is repeated after a failure that may pass. The default is 3.
    pub fn retries(self, retries: u32) -> Self {
        Self { retries, ..self }
    }

    /// Trusts the certificate authorities in this PEM text, in place of the built-in list, which is Mozilla's.
    ///
    /// # Errors
    /// [`Error::Invalid`] if the text is damaged or holds no certificate.
    pub fn certificates(self, pem: &[u8]) -> Result<Self, Error> {
        let mut certificates = Vec::new();
        for item in ureq::tls::parse_pem(pem) {
            let item = item.map_err(|error| Error::Invalid(format!("the certificates cannot be read: {error}")))?;
            if let PemItem::Certificate(certificate) = item {
                certificates.push(certificate);
            }
        }
        if certificates.is_empty() {
            return Err(Error::Invalid("there is no certificate in PEM form".to_owned()));
        }
        Ok(Self { roots: certificates.into(), ..self })
    }
}

/// Requests ranges of one URL.
pub(super) struct Client {
    agent: ureq::Agent,
    url: String,
    options: HttpOptions,
    /// The size and entity tag of the first reply, which all later ones must repeat.
    identity: OnceLock<(u64, Option<String>)>,
}

enum Failure {
    /// Worth another try.
    Passing(String),
    Lasting(Problem),
}

fn lasting(message: impl Into<String>) -> Failure {
    Failure::Lasting(Problem::Http(message.into()))
}

impl Client {
    pub fn new(url: &str, options: &HttpOptions) -> Self {
        // It lacks post-quantum key exchange, but the provider that has it is a far larger C library.
        #[allow(deprecated)]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let timeout = Some(options.timeout);
        let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider).root_certs(options.roots.clone());
        let mut config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            // A redirect must not take the encryption away.
            .https_only(url.to_ascii_lowercase().starts_with("https:"))
            .user_agent(concat!("treefold/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .max_idle_connections_per_host(8)
            .timeout_resolve(timeout)
            .timeout_connect(timeout)
            .timeout_per_read(timeout)
            .timeout_per_write(timeout);
        if is_loopback(url) {
            config = config.proxy(None);
        }
        Self { agent: config.build().into(), url: url.to_owned(), options: options.clone(), identity: OnceLock::new() }
    }

    /// The size of the file, once a request has succeeded.
    pub fn len(&self) -> u64 {
        self.identity.get().map_or(0, |identity| identity.0)
    }

    /// The bytes of a non-empty `range`, less any past the end of the file.
    pub fn get(&self, range: Range<u64>) -> Result<Vec<u8>, Problem> {
        let (mut tries, mut pause) = (0, FIRST_PAUSE);
        loop {
            tries += 1;
            match self.try_get(&range) {
                Ok(bytes) => return Ok(bytes),
                Err(Failure::Lasting(problem)) => return Err(problem),
                Err(Failure::Passing(cause)) if tries > self.options.retries => {
                    return Err(Problem::Http(if tries > 1 { format!("{cause} ({tries} tries)") } else { cause }));
                }
                Err(Failure::Passing(_)) => std::thread::sleep(pause),
            }
            pause = LONGEST_PAUSE.min(2 * pause);
        }
    }

    fn try_get(&self, range: &Range<u64>) -> Result<Vec<u8>, Failure> {
        let request = self.agent.get(&self.url).header("Range", format!("bytes={}-{}", range.start, range.end - 1));
        let reply = request.header("Accept-Encoding", "identity").call().map_err(|error| self.explain(error))?;
        let header = |name: &str| reply.headers().get(name).and_then(|value| value.to_str().ok());

        let (sent, total) = match reply.status() {
            StatusCode::PARTIAL_CONTENT => header("Content-Range")
                .and_then(content_range)
                .ok_or_else(|| lasting("the server's reply has no usable Content-Range"))?,
            // A file that lies within the range may come whole.
            StatusCode::OK => match reply.body().content_length() {
                Some(len) if range.start == 0 && len <= range.end => (0..len, len),
                _ => return Err(lasting("the server ignores range requests; download the file and read the copy")),
            },
            status => return Err(refusal(status)),
        };
        if let Some(encoding) = header("Content-Encoding").filter(|encoding| *encoding != "identity") {
            return Err(lasting(format!("the server sends the file encoded as {encoding}, which has no ranges")));
        }
        let identity = (total, header("ETag").map(str::to_owned));
        if *self.identity.get_or_init(|| identity.clone()) != identity {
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
            (_, Err(error @ ureq::Error::Timeout(_))) => Err(self.explain(error)),
            (got, _) => Err(Failure::Passing(format!("the server cut its reply short, at {got} of {len} bytes"))),
        }
    }

    fn explain(&self, error: ureq::Error) -> Failure {
        match error {
            ureq::Error::Timeout(_) => {
                Failure::Passing(format!("timed out: the server was silent for {:?}", self.options.timeout))
            }
            // TLS reports a bad certificate as invalid data.
            ureq::Error::Io(error) if error.kind() != io::ErrorKind::InvalidData => {
                Failure::Passing(format!("the connection failed: {error}"))
            }
            other => lasting(format!("the request failed: {other}")),
        }
    }
}

fn refusal(status: StatusCode) -> Failure {
    let message = format!("the server answered {status}");
    let kind = match status.as_u16() {
        408 | 429 | 500 | 502..=504 => return Failure::Passing(message),
        404 | 410 => io::ErrorKind::NotFound,
        // Object stores also answer so for a missing file, and for a signature made for another.
        400 | 401 | 403 => io::ErrorKind::PermissionDenied,
        _ => return lasting(message),
    };
    Failure::Lasting(io::Error::new(kind, message).into())
}

/// The range and the total of `bytes 0-99/1000`.
fn content_range(header: &str) -> Option<(Range<u64>, u64)> {
    let (range, total) = header.strip_prefix("bytes ")?.split_once('/')?;
    let (first, last) = range.split_once('-')?;
    let (range, total) = (first.parse().ok()?..last.parse::<u64>().ok()?.checked_add(1)?, total.parse().ok()?);
    (!range.is_empty()).then_some((range, total))
}

fn is_loopback(url: &str) -> bool {
    let Ok(uri) = url.parse::<Uri>() else { return false };
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}
