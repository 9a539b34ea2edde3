use std::path::Path;
use std::process::Command;

use treefold_raster::{HttpOptions, Raster, Result};

use super::{scene, summarise};
use crate::support::mock::{Mock, Response};
use crate::support::server::Secure;
use crate::support::{assert_says, message};

fn serve(host: &str) -> Secure {
    let file = scene().bytes();
    Secure::start(host, move |request| request.only(&file))
}

fn open(url: String, certificate: &str) -> Result<Raster> {
    Raster::open_with(url, &HttpOptions::new().certificates(certificate.as_bytes())?)
}

#[test]
fn https_needs_a_trusted_certificate_for_the_host() {
    let [server, misnamed] = ["127.0.0.1", "127.0.0.2"].map(serve);
    assert_says(&message(Raster::open(server.url("a.tif"))), &["https://", "certificate"]);
    assert_says(&message(open(server.url("a.tif"), &misnamed.certificate)), &["certificate"]);
    assert_says(&message(open(misnamed.url("a.tif"), &misnamed.certificate)), &["certificate", "127.0.0.2"]);
    assert!(server.mock.requests().is_empty() && misnamed.mock.requests().is_empty());
    assert_says(&message(open(server.url("a.tif"), "no certificate here")), &["no certificate"]);

    let trusted = open(server.url("a.tif"), &server.certificate);
    assert_eq!(summarise(trusted).unwrap(), summarise(Ok(scene().open())).unwrap());
}

#[test]
fn https_is_never_left_for_http() {
    let plain = Mock::start(|_| Response::status(404));
    let target = plain.url("a.tif");
    let secure = Secure::start("127.0.0.1", move |_| Response::redirect(&target));
    let target = secure.url("a.tif");
    let front = Mock::start(move |_| Response::redirect(&target));
    for url in [secure.url("a.tif"), front.url("a.tif")] {
        assert_says(&message(open(url, &secure.certificate)), &["from https to http"]);
    }
    assert!(plain.requests().is_empty());
}

/// Variables cannot be changed among threads, so the test runs itself in a child that opens one URL.
#[test]
fn the_environment_names_the_authorities() {
    const URL: &str = "TREEFOLD_TEST_URL";
    if let Ok(url) = std::env::var(URL) {
        return println!("{}", Raster::open(url).map_or_else(|error| error.to_string(), |_| "was opened".to_owned()));
    }
    let outcome = |url: String, variable: &str, value: &Path| {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args(["--exact", "--nocapture", "http::trust::the_environment_names_the_authorities"]);
        for inherited in ["SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE"] {
            child.env_remove(inherited);
        }
        String::from_utf8(child.env(URL, url).env("no_proxy", "*").env(variable, value).output().unwrap().stdout)
            .unwrap()
    };
    let (server, folder) = (serve("127.0.0.1"), tempfile::tempdir().unwrap());
    let [file, absent] = ["ours.pem", "absent.pem"].map(|name| folder.path().join(name));
    std::fs::write(&file, &server.certificate).unwrap();
    for (variable, value) in [("SSL_CERT_FILE", &*file), ("CURL_CA_BUNDLE", &file), ("SSL_CERT_DIR", folder.path())] {
        assert_says(&outcome(server.url("a.tif"), variable, value), &["was opened"]);
        assert_says(&outcome(server.url("a.tif"), variable, &absent), &["no certificate", "absent.pem", variable]);
    }
    assert_says(&outcome(server.url("a.tif"), "UNRELATED", &file), &["invalid peer certificate"]);

    let file = scene().bytes();
    let plain = Mock::start(move |request| request.only(&file));
    assert_says(&outcome(plain.url("a.tif"), "SSL_CERT_FILE", &absent), &["was opened"]);
}
