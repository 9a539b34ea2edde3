//! File servers on the loopback interface, which can be told to misbehave.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::mock::{Mock, Request, Response};

#[derive(Clone, Copy, PartialEq)]
pub enum Reply {
    Right,
    WholeFile,
    CutShort,
    WrongRange,
    Changed,
    Status(u16),
    Silence,
}

pub struct Server {
    mock: Mock,
    ranges: Arc<Mutex<Vec<Range<usize>>>>,
}

impl Server {
    /// `policy` says how to answer the request of each number, from 0. Requests for missing files are not counted.
    pub fn start(files: Vec<(&'static str, Vec<u8>)>, policy: fn(usize) -> Reply) -> Self {
        let ranges = Arc::new(Mutex::new(Vec::new()));
        let log = ranges.clone();
        let mock = Mock::start(move |request| {
            let Some((_, file)) = files.iter().find(|file| *file.0 == request.path()[1..]) else {
                return Response::status(404);
            };
            let (range, mut log) = (request.range(file.len()), log.lock().unwrap());
            log.push(range.clone());
            let right = request.part_of(file).with("ETag", "\"0\"");
            match policy(log.len() - 1) {
                Reply::Right => right,
                Reply::WholeFile => Response { status: 200, body: file.clone(), ..right },
                Reply::CutShort => Response { is_cut: true, ..right },
                Reply::WrongRange => Response::range(file, range.start + 1..range.end),
                Reply::Changed => right.with("ETag", "\"1\""),
                Reply::Status(code) => Response::status(code),
                Reply::Silence => Response::default(),
            }
        });
        Self { mock, ranges }
    }

    pub fn url(&self, name: &str) -> String {
        self.mock.url(name)
    }

    /// The ranges that have been asked for.
    pub fn requests(&self) -> Vec<Range<usize>> {
        self.ranges.lock().unwrap().clone()
    }
}

/// A server that speaks TLS with a new certificate.
pub struct Secure {
    pub mock: Mock,
    /// As PEM.
    pub certificate: String,
}

impl Secure {
    pub fn start(host: &str, answer: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let issued = rcgen::generate_simple_self_signed([host.to_owned()]).unwrap();
        let key = PrivateKeyDer::Pkcs8(issued.signing_key.serialize_der().into());
        #[allow(deprecated)]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
        let config =
            Arc::new(config.with_no_client_auth().with_single_cert(vec![issued.cert.der().clone()], key).unwrap());
        let greet = move |stream| Ok(StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream));
        Self { mock: Mock::start_behind(greet, answer), certificate: issued.cert.pem() }
    }

    pub fn url(&self, rest: &str) -> String {
        self.mock.url(rest).replacen("http", "https", 1)
    }
}
