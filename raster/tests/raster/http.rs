//! Rasters by URL, from a server on the loopback interface.

use std::time::Duration;

use treefold::Summary;
use treefold_raster::{HttpOptions, Raster, Result, Source};

use crate::support::server::{Reply, Server};
use crate::support::tiff::Tiff;
use crate::support::{assert_says, cpu_job, message, random, summaries_on};

/// 256 tiles in 4 MiB.
fn scene() -> Tiff {
    Tiff { tile: Some([64, 64]), ..Tiff::new([1, 1024, 1024], &random::<u32>(1, 1 << 20)) }
}

fn serve(policy: fn(usize) -> Reply) -> Server {
    Server::start(vec![("a.tif", scene().bytes())], policy)
}

fn summarise(raster: Result<Raster>) -> Result<Vec<Summary>> {
    summaries_on(&cpu_job(), &Source::bands(&raster?, &[])?)
}

fn fetch(server: &Server, retries: u32) -> Result<Vec<Summary>> {
    summarise(Raster::open_with(server.url("a.tif"), &HttpOptions::new().retries(retries)))
}

#[test]
fn tiles_come_in_few_requests_and_once() {
    let server = serve(|_| Reply::Right);
    assert_eq!(fetch(&server, 0).unwrap(), summarise(Ok(scene().open())).unwrap());
    let requests = server.requests();
    assert!(requests.len() <= 6, "{requests:?}");
    assert!(requests.iter().map(|range| range.len()).sum::<usize>() < (4 << 20) + (200 << 10), "{requests:?}");
}

#[test]
fn a_box_fetches_only_its_tiles() {
    let server = serve(|_| Reply::Right);
    let rasters = [Raster::open(server.url("a.tif")).unwrap(), scene().open()];
    let [remote, local] = rasters.map(|raster| {
        let source = Source::bands(&raster, &[]).unwrap().within([500.0, 500.0, 600.0, 600.0]).unwrap();
        summaries_on(&cpu_job(), &source).unwrap()
    });
    assert_eq!((remote[0].count(), &remote), (10_000, &local));
    assert!(server.requests().iter().map(|range| range.len()).sum::<usize>() < 300 << 10);
}

#[test]
fn a_mask_beside_the_url_applies() {
    let files = vec![
        ("a.tif", Tiff::row(&[1u8, 3, 50]).bytes()),
        ("a.tif.msk", Tiff::row(&[255u8, 255, 0]).mask_of(1).bytes()),
    ];
    let server = Server::start(files, |_| Reply::Right);
    assert_eq!(summarise(Raster::open(server.url("a.tif?token=x"))).unwrap()[0].mean(), Some(2.0));
}

#[test]
fn passing_failures_are_retried() {
    let server = serve(|request| match request {
        0 => Reply::Status(503),
        3 => Reply::CutShort,
        _ => Reply::Right,
    });
    assert_eq!(fetch(&server, 1).unwrap(), summarise(Ok(scene().open())).unwrap());
}

#[test]
fn lasting_failures_are_named() {
    let refusal = |policy| message(fetch(&serve(policy), 1));
    assert_says(&refusal(|_| Reply::WholeFile), &["a.tif", "ignores range requests"]);
    assert_says(&refusal(|request| if request < 2 { Reply::Right } else { Reply::CutShort }), &["cut its reply short"]);
    assert_says(
        &refusal(|request| if request < 2 { Reply::Right } else { Reply::Changed }),
        &["changed on the server"],
    );
    assert_says(&refusal(|_| Reply::WrongRange), &["when asked for"]);
    assert_says(&refusal(|_| Reply::Status(500)), &["500", "2 tries"]);
    assert_says(&refusal(|_| Reply::Status(403)), &["403"]);
    assert_says(&message(Raster::open(serve(|_| Reply::Right).url("absent.tif"))), &["absent.tif", "404"]);
}

#[test]
fn a_silent_server_times_out() {
    let options = HttpOptions::default().timeout(Duration::from_millis(50)).retries(0);
    assert_says(&message(Raster::open_with(serve(|_| Reply::Silence).url("a.tif"), &options)), &["timed out"]);
}

#[test]
fn https_needs_a_trusted_certificate_for_the_host() {
    let start = |host| Server::start_secure(vec![("a.tif", scene().bytes())], host);
    let trusting = |pem: &str| HttpOptions::new().certificates(pem.as_bytes());
    let open = |server: &Server, pem| Raster::open_with(server.url("a.tif"), &trusting(pem).unwrap());
    let [(server, certificate), (misnamed, other_certificate)] = ["127.0.0.1", "elsewhere.test"].map(start);

    assert_says(&message(Raster::open(server.url("a.tif"))), &["https://", "certificate"]);
    assert_says(&message(open(&server, &other_certificate)), &["certificate"]);
    assert_says(&message(open(&misnamed, &other_certificate)), &["certificate", "elsewhere.test"]);
    assert_eq!([server.requests(), misnamed.requests()], [[], []]);
    assert_says(&message(trusting("no certificate here")), &["no certificate"]);

    assert_eq!(summarise(open(&server, &certificate)).unwrap(), summarise(Ok(scene().open())).unwrap());
}
