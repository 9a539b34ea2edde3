use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::mpsc;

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

const URL: &str = "TREEFOLD_TEST_URL";

/// Variables cannot be changed among threads, so a test runs in a child, which reads one URL.
fn read_with(url: String, variables: &[(&str, &OsStr)]) -> String {
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", "--nocapture", "http::trust::the_environment_names_the_authorities"]);
    for inherited in ["SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "NO_PROXY"] {
        child.env_remove(inherited);
    }
    let output = child.env(URL, url).env("no_proxy", "*").envs(variables.iter().copied()).output();
    String::from_utf8(output.unwrap().stdout).unwrap()
}

#[test]
fn the_environment_names_the_authorities() {
    if let Ok(url) = std::env::var(URL) {
        let read = summarise(Raster::open(url)).map(|found| assert_eq!(found, summarise(Ok(scene().open())).unwrap()));
        return println!("{}", read.map_or_else(|error| error.to_string(), |()| "was opened".to_owned()));
    }
    let outcome = |url: String, variable: &str, value: &Path| read_with(url, &[(variable, value.as_os_str())]);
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

/// A proxy that grants tunnels to one port: its address, and the head of each request for one.
fn tunnels_to(port: u16) -> (String, mpsc::Receiver<String>) {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let (address, (log, heads)) = (listener.local_addr().unwrap().to_string(), mpsc::channel());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            log.send(lines.collect::<Vec<_>>().join("\n")).unwrap();
            let server = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
            client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").unwrap();
            for ends in [[&client, &server], [&server, &client]] {
                let [mut from, mut to] = ends.map(|end| end.try_clone().unwrap());
                std::thread::spawn(move || io::copy(&mut from, &mut to));
            }
        }
    });
    (address, heads)
}

#[test]
fn https_passes_through_a_tunnel() {
    let (server, authority) = (serve("127.0.0.1"), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&authority, &server.certificate).unwrap();
    let (address, heads) = tunnels_to(server.mock.port);
    let proxy = format!("http://me:p%40ss@{address}");
    let variables = [
        ("https_proxy", OsStr::new(&proxy)),
        ("no_proxy", OsStr::new("")),
        ("SSL_CERT_FILE", authority.path().as_os_str()),
    ];
    assert_says(&read_with(server.url("a.tif?sig=SECRET"), &variables), &["was opened"]);
    let heads: Vec<_> = heads.try_iter().collect();
    assert!(!heads.is_empty());
    for head in heads {
        assert_says(&head, &[&format!("CONNECT 127.0.0.1:{} ", server.mock.port), "Basic bWU6cEBzcw=="]);
        assert!(!head.contains("SECRET"), "{head}");
    }
    assert!(server.mock.requests().iter().all(|request| !request.headers.contains_key("proxy-authorization")));
    assert_says(&read_with(server.url("a.tif"), &variables[..2]), &["invalid peer certificate"]);
}
