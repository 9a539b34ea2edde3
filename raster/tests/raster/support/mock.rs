//! An HTTP server on the loopback interface, which answers as a test tells it. The command's tests use it too.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::ops::Range;
use std::sync::{Arc, Mutex};

#[derive(Clone, Debug)]
pub struct Request {
    /// The path with its query, or what a proxy is asked for: a URL, or the host and port of a tunnel.
    pub target: String,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
}

#[derive(Default)]
pub struct Response {
    /// 0 stands for silence.
    pub status: u16,
    pub headers: BTreeMap<&'static str, String>,
    pub body: Vec<u8>,
    /// Whether the connection breaks half-way through the body.
    pub is_cut: bool,
}

pub struct Mock {
    pub port: u16,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Request {
    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap()
    }

    /// What it asks for of a file of `len` bytes.
    pub fn range(&self, len: usize) -> Range<usize> {
        let (first, last) = self.headers["range"].strip_prefix("bytes=").unwrap().split_once('-').unwrap();
        first.parse().unwrap()..len.min(last.parse::<usize>().unwrap() + 1)
    }

    pub fn part_of(&self, file: &[u8]) -> Response {
        Response::range(file, self.range(file.len()))
    }

    /// The answer of a server that has only `a.tif`.
    pub fn only(&self, file: &[u8]) -> Response {
        if self.path().ends_with("/a.tif") { self.part_of(file) } else { Response::status(404) }
    }
}

impl Response {
    pub fn status(status: u16) -> Self {
        Self { status, ..Self::default() }
    }

    pub fn range(file: &[u8], range: Range<usize>) -> Self {
        let place = format!("bytes {}-{}/{}", range.start, range.end - 1, file.len());
        Self { body: file[range].to_vec(), ..Self::status(206) }.with("Content-Range", place)
    }

    pub fn redirect(location: impl ToString) -> Self {
        Self::status(302).with("Location", location)
    }

    pub fn with(mut self, header: &'static str, value: impl ToString) -> Self {
        self.headers.insert(header, value.to_string());
        self
    }
}

impl Mock {
    pub fn start(answer: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        Self::start_behind(Ok, answer)
    }

    /// `greet` takes each connection to the point where HTTP begins.
    pub fn start_behind<S: Read + Write>(
        greet: impl Fn(TcpStream) -> io::Result<S> + Send + Sync + 'static,
        answer: impl Fn(&Request) -> Response + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let mock = Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let requests = mock.requests.clone();
        let handle = Arc::new(move |stream| {
            serve(greet(stream)?, |request| {
                requests.lock().unwrap().push(request.clone());
                answer(request)
            })
        });
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let handle = handle.clone();
                std::thread::spawn(move || handle(stream));
            }
        });
        mock
    }

    pub fn url(&self, rest: &str) -> String {
        format!("http://127.0.0.1:{}/{rest}", self.port)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn serve(stream: impl Read + Write, answer: impl Fn(&Request) -> Response) -> io::Result<()> {
    let mut connection = BufReader::new(stream);
    loop {
        let mut lines = connection.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let Some(line) = lines.next() else { return Ok(()) };
        let target = line.split(' ').nth(1).unwrap().to_owned();
        let header = |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
        let response = answer(&Request { target, headers: lines.filter_map(header).collect() });
        if response.status == 0 {
            continue;
        }
        let Response { status, headers, body, is_cut } = response;
        let headers: String = headers.iter().flat_map(|(name, value)| [name, ": ", value, "\r\n"]).collect();
        let head = format!("HTTP/1.1 {status} X\r\nContent-Length: {}\r\n{headers}\r\n", body.len());
        connection.get_mut().write_all(&[head.as_bytes(), &body[..body.len() >> u8::from(is_cut)]].concat())?;
        if is_cut {
            return Ok(());
        }
    }
}
