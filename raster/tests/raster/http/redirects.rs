use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use treefold_raster::Raster;

use super::{scene, summarise};
use crate::support::mock::{Mock, Response};

fn assert_reads_the_scene(url: String) {
    assert_eq!(summarise(Raster::open(url)).unwrap(), summarise(Ok(scene().open())).unwrap());
}

fn count(server: &Mock, path: &str) -> usize {
    server.requests().iter().filter(|request| request.path() == path).count()
}

#[test]
fn a_redirect_is_followed_once() {
    let file = scene().bytes();
    let server = Mock::start(move |request| match request.path() {
        "/latest.tif" => Response::redirect("files/a.tif"),
        _ => request.only(&file),
    });
    assert_reads_the_scene(server.url("latest.tif"));
    assert_eq!(count(&server, "/latest.tif"), 1);
    assert!(count(&server, "/files/a.tif") > 2);
}

#[test]
fn an_expired_target_is_asked_for_again() {
    let (file, signatures) = (scene().bytes(), AtomicUsize::new(0));
    let server = Mock::start(move |request| match request.target.as_str() {
        "/latest.tif" => Response::redirect(format!("/a.tif?signature={}", signatures.fetch_add(1, Relaxed))),
        "/a.tif?signature=0" if request.range(file.len()).start > 0 => Response::status(403),
        _ => request.only(&file),
    });
    assert_reads_the_scene(server.url("latest.tif"));
    assert_eq!(count(&server, "/latest.tif"), 2);
}

#[test]
fn cookies_last_across_redirects_and_ranges() {
    let file = scene().bytes();
    let server = Mock::start(move |request| match request.headers.get("cookie") {
        Some(cookie) if cookie == "visitor=1" => request.only(&file),
        _ if request.path() == "/login" => Response::redirect("/a.tif").with("Set-Cookie", "visitor=1; Path=/"),
        _ => Response::redirect("/login"),
    });
    assert_reads_the_scene(server.url("a.tif"));
    assert_eq!(count(&server, "/login"), 1);
}

#[test]
fn credentials_stay_with_their_server() {
    let file = scene().bytes();
    let store = Mock::start(move |request| request.only(&file));
    let target = store.url("a.tif").replace("127.0.0.1", "localhost");
    let portal = Mock::start(move |request| match request.path() {
        "/first.tif" => Response::redirect(format!("http://{}/second.tif", request.headers["host"])),
        "/second.tif" => Response::redirect(&target).with("Set-Cookie", "visitor=1"),
        _ => Response::status(404),
    });
    assert_reads_the_scene(portal.url("first.tif?token=x").replace("//", "//me:password@"));
    assert!(portal.requests().iter().all(|request| request.headers.contains_key("authorization")));
    for request in store.requests() {
        assert_eq!(request.target, "/a.tif");
        assert!(!request.headers.contains_key("authorization") && !request.headers.contains_key("cookie"));
    }
}
