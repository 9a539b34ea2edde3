//! Rasters by URL, from a server on the loopback interface.

mod redirects;
mod trust;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use treefold::Summary;
use treefold_raster::{HttpOptions, Raster, Result, Source};

use crate::support::mock::{Mock, Response};
use crate::support::server::{Reply, Server};
use crate::support::surface::of_d;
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

/// A server that is busy at first. Its clock is years behind ours.
fn busy_once(retry_after: &'static str) -> Mock {
    let (file, is_busy) = (Tiff::row(&[1u8]).bytes(), AtomicBool::new(true));
    Mock::start(move |request| {
        if is_busy.swap(false, Relaxed) {
            return Response::status(429)
                .with("Retry-After", retry_after)
                .with("Date", "Sun, 06 Nov 1994 08:49:37 GMT");
        }
        request.only(&file)
    })
}

#[test]
fn retry_after_is_waited_for_up_to_a_limit() {
    for second in ["1", "Sun, 06 Nov 1994 08:49:38 GMT"] {
        let (server, start) = (busy_once(second), Instant::now());
        Raster::open(server.url("a.tif")).unwrap();
        // A slow machine cannot make this fail.
        assert!(start.elapsed() >= Duration::from_secs(1), "{second}");
    }
    for hour in ["3600", "Sun, 06 Nov 1994 09:49:37 GMT"] {
        let server = busy_once(hour);
        assert_says(&message(Raster::open(server.url("a.tif"))), &["429", "3600 s", "limit is 120 s"]);
        assert_eq!(server.requests().len(), 1);
    }
    Raster::open(busy_once("soon").url("a.tif")).unwrap();
}

#[test]
fn secrets_are_sent_but_never_shown() {
    let file = Tiff::row(&[1u8]).nodata("-1").bytes();
    let server = Mock::start(move |request| match request.path() {
        "/png.tif" => request.part_of(b"\x89PNG"),
        "/loop.tif" => Response::redirect(&request.target),
        "/ftp.tif" => Response::redirect("ftp://me:SECRET@127.0.0.1/?SECRET"),
        "/lost.tif" => Response::redirect("http://me:SECRET@[/?SECRET"),
        "/side.tif" => request.part_of(&file),
        "/side.tif.msk" => Response::status(501),
        _ => request.only(&file),
    });
    let secret = |name| server.url(name).replace("//", "//me:SECRET%2F=@") + "?sig=SECRET#SECRET";

    let options = HttpOptions::new();
    let raster = Raster::open_with(secret("a.tif"), &options).unwrap();
    assert_eq!(raster.name(), server.url("a.tif"));
    for request in server.requests() {
        assert!(request.target.ends_with("?sig=SECRET"));
        assert_eq!(request.headers["authorization"], "Basic bWU6U0VDUkVULz0=");
    }
    let source = Source::bands(&raster, &[]).unwrap();
    let mut texts = vec![format!("{source:?} {:?} {:?} {options:?}", raster.reader(&[]), raster.warnings())];
    for (url, cause) in [
        (secret("none.tif"), "404"),
        (secret("png.tif"), "gdal_translate -of COG /vsicurl/http://127.0.0.1"),
        (secret("loop.tif"), "more than 10 times"),
        (secret("ftp.tif"), "from http to ftp"),
        (secret("lost.tif"), "redirects to no URL"),
        (secret("side.tif"), "side.tif.msk: the server answered 501"),
        (secret("a.tif").replace("http", "s3"), "only http and https"),
        (secret("a.tif").replace("%2F", "/"), "not valid"),
        (secret("a.tif").replace("//", "/"), "a.tif"),
    ] {
        let error = Raster::open(url).unwrap_err();
        assert_says(&error.to_string(), &[cause]);
        texts.push(format!("{error} {error:?}"));
    }
    assert!(!texts.concat().contains("SECRET"), "{texts:#?}");
}

#[test]
fn a_halo_is_fetched_ahead_with_its_box() {
    let server = serve(|_| Reply::Right);
    let rasters = [Raster::open(server.url("a.tif")).unwrap(), scene().open()];
    let before = server.requests().len();
    // The box is 14 whole tiles of one row, so its halo lies in the 34 around them.
    let [remote, local] = rasters.map(|raster| {
        summaries_on(&cpu_job(), &of_d(&raster, "tpi(d)").within([64.0, 512.0, 960.0, 576.0]).unwrap()).unwrap()
    });
    assert_eq!((remote[0].count(), &remote), (14 * 64 * 64, &local));
    assert_eq!(server.requests()[before..].iter().map(|range| range.len()).collect::<Vec<_>>(), [48 << 14]);
}
