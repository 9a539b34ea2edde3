//! A file server on the loopback interface, which can be told to misbehave.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::ops::Range;
use std::sync::{Arc, Mutex};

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
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let state = Arc::new(State { files, policy, requests: Mutex::default() });
        let server = Self { port: listener.local_addr().unwrap().port(), state: state.clone() };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = state.clone();
                std::thread::spawn(move || state.serve(&stream));
            }
        });
        server
    }

    pub fn url(&self, name: &str) -> String {
        format!("http://127.0.0.1:{}/{name}", self.port)
    }

    /// The ranges that have been asked for.
    pub fn requests(&self) -> Vec<Range<usize>> {
        self.state.requests.lock().unwrap().clone()
    }
}

impl State {
    fn serve(&self, mut stream: &TcpStream) -> io::Result<()> {
        let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
        while let Some(request) = lines.next() {
            let headers: Vec<_> =
                lines.by_ref().take_while(|line| !line.is_empty()).map(|line| line.to_lowercase()).collect();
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
