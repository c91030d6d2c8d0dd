//! What the tests share.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use futures_util::AsyncReadExt;
use sixphase::net::Address;
use sixphase::{BoxError, Code, Stream, time};

pub type Outcome = Result<(), BoxError>;

pub const MOMENT: Duration = Duration::from_millis(1);
pub const NEVER: Duration = Duration::from_secs(3600);

/// Runs a test on a loop of its own.
pub fn run(test: impl Future<Output = Outcome>) {
    let limit = Duration::from_secs(120);
    sixphase::block_on(time::timeout(limit, test)).unwrap().unwrap().unwrap();
}

pub async fn until(mut condition: impl FnMut() -> bool) {
    while !condition() {
        time::sleep(MOMENT).await.unwrap();
    }
}

#[track_caller]
pub fn code<T>(result: sixphase::Result<T>) -> Code {
    result.err().expect("it has succeeded").code()
}

/// Words that callbacks leave, in order.
#[derive(Clone, Default)]
pub struct Trace(Rc<RefCell<Vec<String>>>);

impl Trace {
    pub fn add(&self, word: impl ToString) {
        self.0.borrow_mut().push(word.to_string());
    }

    pub fn adder(&self, word: &'static str) -> impl Fn() + use<> {
        let trace = self.clone();
        move || trace.add(word)
    }

    pub fn text(&self) -> String {
        self.0.borrow().join(" ")
    }
}

/// An empty folder, removed when dropped.
pub struct Folder(pub PathBuf);

impl Folder {
    pub fn new() -> Folder {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let (process, count) = (std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        let path = std::env::temp_dir().join(format!("sixphase-rust-{process}-{count}"));
        _ = std::fs::remove_dir_all(&path);
        std::fs::create_dir(&path).unwrap();
        Folder(path)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        _ = std::fs::remove_dir_all(&self.0);
    }
}

/// Seeded numbers.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }
}

/// Bytes in which a lost, doubled or swapped block shows.
pub fn pattern(size: usize) -> Vec<u8> {
    let mut random = Random(size as u64);
    let block: Vec<u8> = (0..4099).map(|_| random.below(256) as u8).collect();
    block.repeat(size / block.len() + 1)[..size].into()
}

pub async fn read_to_end(mut stream: &Stream) -> std::io::Result<Vec<u8>> {
    let mut all = Vec::new();
    stream.read_to_end(&mut all).await?;
    Ok(all)
}

/// Sends one request, given its first line's method and target, and gives the whole response.
pub async fn ask(address: &Address, line: &str, body: &str) -> Result<String, BoxError> {
    let client = Stream::connect(address).await?;
    let fields = format!("Host: h\r\nConnection: close\r\nContent-Length: {}", body.len());
    client.send(format!("{line} HTTP/1.1\r\n{fields}\r\n\r\n{body}")).await?;
    Ok(String::from_utf8(read_to_end(&client).await?)?)
}

/// Gives the body of a response with the status 200.
pub async fn get(address: &Address, path: &str) -> Result<String, BoxError> {
    let response = ask(address, &format!("GET {path}"), "").await?;
    assert!(response.starts_with("HTTP/1.1 200 "), "{response}");
    Ok(response.split_once("\r\n\r\n").unwrap().1.into())
}

/// The path of an example, which `cargo test` builds too.
pub fn example(name: &str) -> PathBuf {
    std::env::current_exe().unwrap().parent().unwrap().with_file_name("examples").join(name)
}
