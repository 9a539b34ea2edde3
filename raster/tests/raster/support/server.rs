//! A file server on the loopback interface, which can be told to misbehave.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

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
    scheme: &'static str,
    port: u16,
    state: Arc<State>,
}

struct State {
    files: Vec<(&'static str, Vec<u8>)>,
    /// How to answer the request of each number, from 0. Requests for missing files are not counted.
    policy: fn(usize) -> Reply,
    requests: Mutex<Vec<Range<usize>>>,
}

impl Server {
    pub fn start(files: Vec<(&'static str, Vec<u8>)>, policy: fn(usize) -> Reply) -> Self {
        Self::listen(files, policy, None)
    }

    /// A server that speaks TLS with a new certificate for `host`, and that certificate as PEM.
    pub fn start_secure(files: Vec<(&'static str, Vec<u8>)>, host: &str) -> (Self, String) {
        let issued = rcgen::generate_simple_self_signed([host.to_owned()]).unwrap();
        let key = PrivateKeyDer::Pkcs8(issued.signing_key.serialize_der().into());
        #[allow(deprecated)]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
        let config = config.with_no_client_auth().with_single_cert(vec![issued.cert.der().clone()], key).unwrap();
        (Self::listen(files, |_| Reply::Right, Some(Arc::new(config))), issued.cert.pem())
    }

    fn listen(files: Vec<(&'static str, Vec<u8>)>, policy: fn(usize) -> Reply, tls: Option<Arc<ServerConfig>>) -> Self {
        let scheme = if tls.is_some() { "https" } else { "http" };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let state = Arc::new(State { files, policy, requests: Mutex::default() });
        let server = Self { scheme, port: listener.local_addr().unwrap().port(), state: state.clone() };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (state, tls) = (state.clone(), tls.clone());
                std::thread::spawn(move || match tls {
                    Some(config) => state.serve(StreamOwned::new(ServerConnection::new(config).unwrap(), stream)),
                    None => state.serve(stream),
                });
            }
        });
        server
    }

    pub fn url(&self, name: &str) -> String {
        format!("{}://127.0.0.1:{}/{name}", self.scheme, self.port)
    }

    /// The ranges that have been asked for.
    pub fn requests(&self) -> Vec<Range<usize>> {
        self.state.requests.lock().unwrap().clone()
    }
}

impl State {
    fn serve(&self, stream: impl Read + Write) -> io::Result<()> {
        let mut connection = BufReader::new(stream);
        loop {
            let mut lines = connection.by_ref().lines().map_while(Result::ok);
            let Some(request) = lines.next() else { break };
            let headers: Vec<_> = lines.take_while(|line| !line.is_empty()).map(|line| line.to_lowercase()).collect();
            let stream = connection.get_mut();
            let name = &request.split([' ', '?']).nth(1).unwrap()[1..];
            let Some((_, file)) = self.files.iter().find(|file| file.0 == name) else {
                stream.write_all(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")?;
                continue;
            };
            let range =
                headers.iter().find_map(|header| header.strip_prefix("range: bytes=")?.split_once('-')).unwrap();
            let mut range = range.0.parse().unwrap()..file.len().min(range.1.parse::<usize>().unwrap() + 1);
            let reply = {
                let mut requests = self.requests.lock().unwrap();
                requests.push(range.clone());
                (self.policy)(requests.len() - 1)
            };
            let mut status = 206;
            match reply {
                Reply::Silence => continue,
                Reply::WholeFile => (status, range) = (200, 0..file.len()),
                Reply::Status(code) => (status, range) = (code, 0..1),
                Reply::WrongRange => range.start += 1,
                _ => {}
            }
            let (len, version) = (range.len(), u8::from(reply == Reply::Changed));
            let place = format!("bytes {}-{}/{}", range.start, range.end - 1, file.len());
            let head = format!(
                "HTTP/1.1 {status} X\r\nContent-Length: {len}\r\nContent-Range: {place}\r\nETag: \"{version}\"\r\n\r\n"
            );
            let sent = if reply == Reply::CutShort { len / 2 } else { len };
            stream.write_all(&[head.as_bytes(), &file[range][..sent]].concat())?;
            if sent < len {
                break;
            }
        }
        Ok(())
    }
}
