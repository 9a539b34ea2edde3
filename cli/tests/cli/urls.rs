//! URLs on the command line: their secrets, and the proxy variables. All servers are ours, on the loopback interface.

#[path = "../../../raster/tests/raster/support/mock.rs"]
mod mock;

use std::io::{self, Read, Write};
use std::net::TcpStream;

use treefold::DType;

use self::mock::{Mock, Request, Response};
use crate::support::{Folder, Run};

/// A folder, and the answers of a server that has its `a.tif` of two bands.
fn scene() -> (Folder, impl Fn(&Request) -> Response + Clone + Send + Sync + 'static) {
    let folder = Folder::new();
    folder.raster("a.tif", DType::U8, [2, 1, 2], &[1.0, 2.0, 3.0, 4.0]);
    let file = std::fs::read(folder.path("a.tif")).unwrap();
    (folder, move |request: &Request| request.only(&file))
}

fn run(folder: &Folder, line: &str, variables: &[(&str, &str)]) -> Run {
    let mut command = folder.command(&format!("{line} --device cpu --retries 0").split(' ').collect::<Vec<_>>());
    for name in ["http_proxy", "https_proxy", "all_proxy", "no_proxy"] {
        command.env_remove(name).env_remove(name.to_uppercase());
    }
    command.envs(variables.iter().copied()).output().unwrap().into()
}

#[test]
fn no_output_holds_a_secret() {
    let (folder, answer) = scene();
    folder.write("z.json", r#"{"type": "Polygon", "coordinates": [[[0, 0], [2, 0], [2, 1], [0, 0]]]}"#);
    let server = Mock::start(answer);
    let secret = |name| server.url(name).replace("//", "//me:SECRET@") + "?sig=SECRET";
    for (line, status) in [
        ("stats URL", 0),
        ("stats URL --format json", 0),
        ("stats URL URL --format csv", 0),
        ("stats -i a=URL --expr a --format json", 0),
        ("zonal URL --zones z.json --format geojson", 0),
        ("zonal URL --zones z.json --weights URL", 2),
        ("zonal a.tif --zones URL", 1),
        ("calc -i a=URL:2 --expr a -o out.tif --format json", 0),
        ("stats URL NONE --keep-going", 1),
        ("stats URL --band 3", 1),
        ("stats URL --bbox 7,7,8,8", 1),
        ("stats URL --cacert URL", 1),
        ("zonal a.tif --zones NONE", 1),
        ("calc -i a=a.tif:1 --expr a -o URL", 1),
        ("stats -i URL --expr a", 2),
        ("stats --input=a=URL:0 --expr a", 2),
        ("calc URL -i a=a.tif --expr a -o out.tif", 2),
    ] {
        let run = run(&folder, &line.replace("URL", &secret("a.tif")).replace("NONE", &secret("none.tif")), &[]);
        let printed = run.stdout + &run.stderr;
        assert!(run.status == Some(status) && !printed.contains("SECRET"), "{line}: {printed}");
    }
}

#[test]
fn plain_http_asks_the_proxy_for_the_whole_url() {
    let (folder, answer) = scene();
    let [server, proxy] = [(); 2].map(|()| Mock::start(answer.clone()));
    let (line, address) = (format!("stats {}", server.url("a.tif")), format!("me:p%40ss@127.0.0.1:{}", proxy.port));
    for variable in ["http_proxy", "all_proxy", "ALL_PROXY"] {
        run(&folder, &line, &[(variable, &address)]).succeeded();
    }
    let asked = proxy.requests();
    assert!(server.requests().is_empty());
    assert_eq!(asked[0].target, server.url("a.tif"));
    assert!(asked.iter().all(|request| request.headers["proxy-authorization"] == "Basic bWU6cEBzcw=="));

    run(&folder, &line, &[("HTTP_PROXY", &address), ("https_proxy", &address)]).succeeded();
    run(&folder, &line, &[("http_proxy", &address), ("no_proxy", "localhost, 127.0.0.0/8")]).succeeded();
    assert_eq!(proxy.requests().len(), asked.len());
    assert!(server.requests().iter().all(|request| !request.headers.contains_key("proxy-authorization")));
}

#[test]
fn each_step_of_a_redirect_has_its_own_proxy() {
    let (server, proxy) = (Mock::start(|_| Response::status(404)), Mock::start(|_| Response::status(407)));
    let target = server.url("a.tif?sig=SECRET").replace("http", "https");
    let front = Mock::start(move |_| Response::redirect(&target));
    let address = proxy.url("").replace("//", "//me:SECRET@");
    let run = run(&Folder::new(), &format!("stats {}", front.url("a.tif")), &[("HTTPS_PROXY", &address)]);
    run.failed(1, &["407", "HTTPS_PROXY"]);
    assert!(!run.stderr.contains("SECRET") && server.requests().is_empty(), "{}", run.stderr);
    assert_eq!(proxy.requests()[0].target, format!("127.0.0.1:{}", server.port));
}

/// Grants a SOCKS5 request for an IPv4 address.
fn socks(mut stream: TcpStream) -> io::Result<TcpStream> {
    stream.read_exact(&mut [0; 3])?;
    stream.write_all(&[5, 0])?;
    stream.read_exact(&mut [0; 10])?;
    stream.write_all(&[5, 0, 0, 1, 127, 0, 0, 1, 0, 0])?;
    Ok(stream)
}

#[test]
fn a_proxy_is_used_or_the_run_fails() {
    let (folder, answer) = scene();
    let (server, proxy) = (Mock::start(answer.clone()), Mock::start_behind(socks, answer));
    let hanging_up = Mock::start_behind(|_| Err::<TcpStream, _>(io::ErrorKind::Other.into()), |_| Response::default());
    let through = |address: String| run(&folder, &format!("stats {}", server.url("a.tif")), &[("all_proxy", &address)]);
    for scheme in ["socks5", "socks5h"] {
        through(format!("{scheme}://127.0.0.1:{}", proxy.port)).succeeded();
    }
    for scheme in ["http", "https", "socks4", "socks5", "gopher"] {
        let run = through(format!("{scheme}://me:SECRET@127.0.0.1:{}", hanging_up.port));
        run.failed(1, &["all_proxy"]);
        assert!(!run.stderr.contains("SECRET"), "{}", run.stderr);
    }
    assert!(server.requests().is_empty());
}
