//! From a URL to a reply: connections, proxies, credentials, cookies and redirects.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use ureq::ProxyProtocol;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::unversioned::resolver::DefaultResolver;
use url::{Position, Url};

use super::failure::{Failure, astray, lasting, passing};
use super::proxy::{self, Choice};
use super::relay::{RelayConnector, is_relayed};
use super::{Reply, header, trust};

const MOST_REDIRECTS: usize = 10;
/// Reading an unwanted body of up to this size costs less than a new connection.
const SMALL_BODY: u64 = 16 << 10;

pub(super) struct Network {
    agent: ureq::Agent,
    timeout: Duration,
    /// Why no certificate can be trusted. Plain HTTP works without.
    distrust: Option<String>,
}

impl Network {
    pub fn new(timeout: Duration, roots: Option<RootCerts>) -> Self {
        let roots = roots.map_or_else(trust::default_roots, Ok);
        // It lacks post-quantum key exchange, but the provider that has it is a far larger C library.
        #[allow(deprecated)]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider);
        let config = ureq::Agent::config_builder()
            .tls_config(tls.root_certs(roots.clone().unwrap_or_else(|_| RootCerts::new_with_certs(&[]))).build())
            // Each step of a redirect has a proxy and credentials of its own.
            .max_redirects(0)
            .proxy(None)
            .user_agent(concat!("treefold/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .max_idle_connections(32)
            .max_idle_connections_per_host(8)
            .timeout_resolve(Some(timeout))
            .timeout_connect(Some(timeout))
            .timeout_per_read(Some(timeout))
            .timeout_per_write(Some(timeout))
            .build();
        let agent = ureq::Agent::with_parts(config.clone(), RelayConnector::new(config), DefaultResolver::default());
        Self { agent, timeout, distrust: roots.err() }
    }

    /// The reply to a request for `range`, and the URL that gave it. Credentials go only to the origin of `home`.
    pub fn follow(&self, mut url: Url, home: &Url, range: &Range<u64>) -> Result<(Reply, Url), Failure> {
        for _ in 0..=MOST_REDIRECTS {
            let mut reply = self.ask(&url, home, range)?;
            if !reply.status().is_success() && reply.body().content_length().is_some_and(|len| len <= SMALL_BODY) {
                // If this fails, only the connection is lost.
                let _ = io::copy(&mut reply.body_mut().as_reader().take(SMALL_BODY + 1), &mut io::sink());
            }
            let Some(location) = header(&reply, "Location").filter(|_| reply.status().is_redirection()) else {
                return Ok((reply, url));
            };
            let next =
                url.join(location).map_err(|error| lasting(format!("the server redirects to no URL: {error}")))?;
            url = match (url.scheme(), next.scheme()) {
                (_, "https") | ("http", "http") => next,
                (from, to) => return Err(astray(format!("a redirect from {from} to {to} is not followed"))),
            };
        }
        Err(astray(format!("the server redirects more than {MOST_REDIRECTS} times")))
    }

    fn ask(&self, url: &Url, home: &Url, range: &Range<u64>) -> Result<Reply, Failure> {
        let variable = |name: &str| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned());
        let choice = proxy::choose(url, variable).map_err(lasting)?;
        let proxy = choice.as_ref().map(|choice| &choice.proxy);
        let is_secure = url.scheme() == "https" || proxy.is_some_and(|proxy| proxy.protocol() == ProxyProtocol::Https);
        if let Some(cause) = self.distrust.as_ref().filter(|_| is_secure) {
            return Err(lasting(cause));
        }

        let request =
            self.agent.get(format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterQuery]));
        let request = request.header("Range", format!("bytes={}-{}", range.start, range.end - 1));
        let mut request = request.header("Accept-Encoding", "identity");
        if let Some(credentials) =
            credentials(url).or_else(|| credentials(home).filter(|_| home.origin() == url.origin()))
        {
            request = request.header("Authorization", credentials);
        }
        if let Some(proxy) = proxy {
            if let Some(user) = proxy.username().filter(|_| is_relayed(url.scheme(), proxy)) {
                let pair = format!("{user}:{}", proxy.password().unwrap_or_default());
                request = request.header("Proxy-Authorization", basic(pair));
            }
            request = request.config().proxy(Some(proxy.clone())).build();
        }
        request.call().map_err(|error| {
            let mut route = String::new();
            if url.origin() != home.origin() {
                route += &format!(", on the way to {}", url.origin().ascii_serialization());
            }
            if let Some(Choice { proxy, variable }) = &choice {
                route += &format!(", through the proxy {}:{} of {variable}", proxy.host(), proxy.port());
            }
            self.explain(error, &route)
        })
    }

    /// `route` is added to the message.
    pub fn explain(&self, error: ureq::Error, route: &str) -> Failure {
        match error {
            ureq::Error::Timeout(_) => {
                passing(format!("timed out: the server was silent for {:?}{route}", self.timeout))
            }
            // TLS reports a bad certificate as invalid data.
            ureq::Error::Io(error) if error.kind() != io::ErrorKind::InvalidData => {
                passing(format!("the connection failed: {error}{route}"))
            }
            // These would quote the URL, with its secrets.
            ureq::Error::BadUri(_) | ureq::Error::Http(_) => lasting(format!("the URL is not valid{route}")),
            other => lasting(format!("the request failed: {other}{route}")),
        }
    }
}

fn credentials(url: &Url) -> Option<String> {
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    (pair != ":").then(|| basic(percent_decode_str(&pair).collect::<Vec<_>>()))
}

fn basic(pair: impl AsRef<[u8]>) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(pair))
}
