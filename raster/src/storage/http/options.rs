use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ureq::tls::{PemItem, RootCerts};

use super::network::Network;
use crate::Error;

/// How a raster is read from a server. Rasters that are opened with the same options, or with clones of them, share
/// connections and cookies.
///
/// ```
/// let patient = treefold_raster::HttpOptions::new().timeout(std::time::Duration::from_secs(120)).retries(8);
/// ```
#[derive(Clone)]
pub struct HttpOptions {
    pub(super) timeout: Duration,
    pub(super) retries: u32,
    roots: Option<RootCerts>,
    network: Arc<OnceLock<Network>>,
}

impl Default for HttpOptions {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(30), retries: 3, roots: None, network: Arc::default() }
    }
}

impl HttpOptions {
    /// The defaults, which each method states.
    pub fn new() -> Self {
        Self::default()
    }

    /// How long the server may stay silent before a request fails. The default is 30 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, network: Arc::default(), ..self }
    }

    /// How often a request is repeated after a failure that may pass. The default is 3.
    pub fn retries(self, retries: u32) -> Self {
        Self { retries, ..self }
    }

    /// Trusts only the certificate authorities in this PEM text. The default is those that `SSL_CERT_FILE`,
    /// `SSL_CERT_DIR` and `CURL_CA_BUNDLE` name, else the system's, else Mozilla's.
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
        Ok(Self { roots: Some(certificates.into()), network: Arc::default(), ..self })
    }

    pub(super) fn network(&self) -> &Network {
        self.network.get_or_init(|| Network::new(self.timeout, self.roots.clone()))
    }
}

impl fmt::Debug for HttpOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { timeout, retries, .. } = self;
        f.debug_struct("HttpOptions").field("timeout", timeout).field("retries", retries).finish_non_exhaustive()
    }
}
