//! A Hub on loopback, whose every answer is a test's own function of the request.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

#[derive(Clone)]
pub struct Request {
    pub method: String,
    pub path: String,
    headers: Vec<String>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut lines = self.headers.iter();
        lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

pub struct Connection(TcpStream);

impl Connection {
    pub fn head(&mut self, status: u16, headers: &[(&str, &str)]) {
        let lines: String = headers
            .iter()
            .map(|(name, value)| format!("{name}: {value}\r\n"))
            .collect();
        self.send(format!("HTTP/1.1 {status} X\r\nconnection: close\r\n{lines}\r\n").as_bytes());
    }

    /// The client may have given up by now.
    pub fn send(&mut self, bytes: &[u8]) {
        let _ = self.0.write_all(bytes);
    }

    /// Stays silent until the client leaves.
    pub fn stall(&mut self) {
        let _ = self.0.read(&mut [0]);
    }
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// `answer` also learns how many requests of the same method came before.
    pub fn new(answer: impl Fn(&Request, usize, &mut Connection) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let (answer, requests) = (Arc::new(answer), Arc::clone(&server.requests));
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let request = read(&stream);
                let mut seen = requests.lock().unwrap();
                let earlier = seen
                    .iter()
                    .filter(|seen| seen.method == request.method)
                    .count();
                seen.push(request.clone());
                let answer = Arc::clone(&answer);
                thread::spawn(move || answer(&request, earlier, &mut Connection(stream)));
            }
        });
        server
    }

    pub fn requests(&self, method: &str) -> Vec<Request> {
        let requests = self.requests.lock().unwrap();
        requests
            .iter()
            .filter(|request| request.method == method)
            .cloned()
            .collect()
    }
}

fn read(stream: &TcpStream) -> Request {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let headers: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let mut words = headers[0].split(' ').map(str::to_owned);
    Request {
        method: words.next().unwrap(),
        path: words.next().unwrap(),
        headers,
    }
}
