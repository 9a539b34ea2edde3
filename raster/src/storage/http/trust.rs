//! The certificate authorities that are trusted by default.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Mutex;

use rustls_native_certs::{load_certs_from_paths, load_native_certs};
use ureq::tls::{Certificate, RootCerts};

use crate::pixels::cache::lock;

const FOLDERS: &str = "SSL_CERT_DIR";
const VARIABLES: [&str; 3] = ["CURL_CA_BUNDLE", "SSL_CERT_FILE", FOLDERS];

type Settings = Vec<(&'static str, OsString)>;

/// Reading the system's takes longer than a request, so they are kept while the variables stay the same.
pub(super) fn default_roots() -> Result<RootCerts, String> {
    static LAST: Mutex<Option<(Settings, RootCerts)>> = Mutex::new(None);

    let setting = |name| Some((name, std::env::var_os(name).filter(|value| !value.is_empty())?));
    let settings: Settings = VARIABLES.into_iter().filter_map(setting).collect();
    let mut last = lock(&LAST);
    let roots = match last.take() {
        Some((known, roots)) if known == settings => roots,
        _ => load(&settings)?,
    };
    *last = Some((settings, roots.clone()));
    Ok(roots)
}

fn load(settings: &Settings) -> Result<RootCerts, String> {
    let mut all = if settings.is_empty() { load_native_certs().certs } else { Vec::new() };
    for (name, value) in settings {
        let found = if *name == FOLDERS {
            std::env::split_paths(value).flat_map(|folder| load_certs_from_paths(None, Some(&folder)).certs).collect()
        } else {
            load_certs_from_paths(Some(Path::new(value)), None).certs
        };
        // Installers name a folder beside their file, whether or not it holds anything.
        if found.is_empty() && (*name != FOLDERS || all.is_empty()) {
            return Err(format!("no certificate can be read from {}, which {name} names", value.display()));
        }
        all.extend(found);
    }
    if all.is_empty() {
        return Ok(RootCerts::WebPki);
    }
    Ok(all.iter().map(|der| Certificate::from_der(der).to_owned()).into())
}
