//! What servers say of files that they lack, or withhold.

use treefold_raster::{HttpOptions, Raster, Result};

use super::means;
use super::places::placed;
use crate::support::mock::{Mock, Request, Response};
use crate::support::tiff::Tiff;
use crate::support::{assert_says, message};

/// `others` answers for all but the raster.
fn open(others: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Result<Raster> {
    let file = Tiff::row(&[0u8, 4]).bytes();
    let server =
        Mock::start(move |request| if request.path() == "/a.tif" { request.part_of(&file) } else { others(request) });
    Raster::open_with(server.url("a.tif"), &HttpOptions::new().retries(0))
}

fn whole(body: impl Into<Vec<u8>>) -> Response {
    Response { body: body.into(), ..Response::status(200) }
}

#[test]
fn the_same_answer_for_every_path_is_no_side_file() {
    let answers: [fn(&Request) -> Response; 9] = [
        |request| request.part_of(&Tiff::row(&[0u8, 4]).bytes()),
        |request| request.part_of(b"<!DOCTYPE html><p>Nothing here"),
        |_| whole("<html>".repeat(50_000)),
        |_| whole("{\"error\": 404}"),
        |request| if request.path() == "/login" { whole("<html>") } else { Response::redirect("/login") },
        |_| Response::redirect("/missing"),
        |_| Response::status(400),
        |_| Response::status(401),
        |_| Response::status(403),
    ];
    for answer in answers {
        let raster = open(answer).unwrap();
        assert_eq!((raster.warnings(), raster.grid().transform()), (vec![], None));
        assert_eq!(means(Ok(raster)), [2.0]);
    }
}

#[test]
fn a_side_file_that_is_withheld_is_an_error() {
    for name in ["/a.tif.msk", "/a.tif.aux.xml", "/a.tfw"] {
        for status in [401, 403, 429, 500, 503] {
            let raster = open(move |request| Response::status(if request.path() == name { status } else { 404 }));
            assert_says(&message(raster), &[name, &status.to_string()]);
        }
    }
    assert_says(&message(open(|_| Response { is_cut: true, ..whole("<PAMDataset/>") })), &["a.tif.aux.xml"]);
}

#[test]
fn a_login_page_withholds_a_file_but_a_page_in_its_place_does_not() {
    let with_mask = |answer: fn() -> Response| {
        open(move |request| match request.path() {
            "/a.tif.msk" => answer(),
            "/login" => whole("<html>"),
            _ => Response::status(404),
        })
    };
    assert_says(&message(with_mask(|| Response::redirect("/login"))), &["a.tif.msk", "web page"]);
    assert_says(&message(with_mask(|| Response::redirect("/a.tif.msk"))), &["a.tif.msk", "redirects"]);
    assert_eq!(means(with_mask(|| whole("<!doctype html>"))), [2.0]);
}

#[test]
fn a_long_side_file_may_come_whole_or_in_ranges() {
    let text =
        format!("<PAMDataset>{}{}</PAMDataset>", " ".repeat(200_000), super::band(1, "<NoDataValue>0</NoDataValue>"));
    for in_ranges in [false, true] {
        let text = text.clone();
        let raster = open(move |request| match request.path() {
            "/a.tif.aux.xml" if in_ranges => request.part_of(text.as_bytes()),
            "/a.tif.aux.xml" => whole(text.clone()),
            // As an object store that may not be listed.
            _ => Response::status(403),
        });
        assert_eq!(means(raster), [4.0]);
    }
}

#[test]
fn an_ordinary_raster_costs_five_more_requests() {
    let file = placed().bytes();
    let server = Mock::start(move |request| request.only(&file));
    Raster::open(server.url("a.tif")).unwrap();
    let mut targets: Vec<_> = server.requests().into_iter().map(|request| request.target).collect();
    targets.sort();
    assert_eq!(targets, ["/a.aux", "/a.tif", "/a.tif.MSK", "/a.tif.aux", "/a.tif.aux.xml", "/a.tif.msk"]);
}
