//! A real OCI registry on loopback, and a door in front of any server that asks for a login.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use crate::harness::tool;

/// `user:secret`
const LOGIN: &str = "authorization: basic dxnlcjpzzwnyzxq=";

/// It ends when this is dropped.
pub struct Registry {
    pub address: String,
    process: duct::ReaderHandle,
}

impl Registry {
    pub fn start() -> Self {
        let serve =
            duct::cmd!(format!("{}/crane", tool("crane")), "registry", "serve", "--address", "127.0.0.1:0");
        let process = serve.stderr_to_stdout().reader().unwrap();
        let line = BufReader::new(&process).lines().next().unwrap().unwrap();
        Self { address: format!("127.0.0.1:{}", line.rsplit([' ', ':']).next().unwrap()), process }
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.process.kill();
    }
}

#[derive(Clone, Default)]
pub struct Door {
    pub address: String,
    /// Whether it now takes requests and never answers them.
    pub is_silent: Arc<AtomicBool>,
    /// Whether the login that it used to take is now wrong.
    pub is_locked: Arc<AtomicBool>,
    /// The head of each request, in lower case.
    pub requests: Arc<Mutex<Vec<String>>>,
}

impl Door {
    pub fn before(server: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let door = Self { address: listener.local_addr().unwrap().to_string(), ..Self::default() };
        let (own, server) = (door.clone(), server.trim_start_matches("http://").to_owned());
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (own, server) = (own.clone(), server.clone());
                std::thread::spawn(move || own.pass(&client, &server));
            }
        });
        door
    }

    /// Only requests without a body come this way.
    fn pass(&self, mut client: &TcpStream, server: &str) -> std::io::Result<()> {
        let mut reader = BufReader::new(client);
        let is_http = reader.fill_buf()?.first().is_some_and(u8::is_ascii_uppercase);
        let lines = (&mut reader).lines().take(if is_http { usize::MAX } else { 0 }).map_while(Result::ok);
        let head = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\r\n");
        self.requests.lock().unwrap().push(head.to_lowercase());
        if self.is_silent.load(Ordering::SeqCst) {
            return std::io::copy(&mut reader, &mut std::io::sink()).map(drop);
        }
        if !head.to_lowercase().contains(LOGIN) || self.is_locked.load(Ordering::SeqCst) {
            return client.write_all(b"HTTP/1.1 401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"charts\"\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
        }
        let mut server = TcpStream::connect(server)?;
        server.write_all(format!("{head}\r\nConnection: close\r\n\r\n").as_bytes())?;
        std::io::copy(&mut server, &mut client).map(drop)
    }

    pub fn saw_a_login(&self) -> bool {
        self.requests.lock().unwrap().iter().any(|head| head.contains("authorization:"))
    }
}
