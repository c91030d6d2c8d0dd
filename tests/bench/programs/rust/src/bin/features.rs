//! Rust's side of features.c. usage: features sixphase|usual WORK SIZE LANES SUBJECT

use std::cell::Cell;
use std::collections::HashMap;
use std::io::Write;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Waker};
use std::time::{Duration, Instant};
use std::{env, hint, process, thread};

use axum::extract::{WebSocketUpgrade, ws};
use axum::routing::{any, post};
use futures_util::AsyncReadExt as _;
use hickory_resolver::config::{NameServerConfig, ResolverConfig};
use hickory_resolver::name_server::TokioConnectionProvider;
use hickory_resolver::proto::xfer::Protocol;
use sha2::{Digest, Sha256};
use sixphase::http::{Header, Request};
use sixphase::process::{Command, Stdio};
use sixphase::{BoxError, Stream, crypto, dns, fs, net, pool, zlib};
use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::spawn_blocking;

type Result<T = ()> = std::result::Result<T, BoxError>;

const LATER: Duration = Duration::from_secs(600);

#[derive(Clone, Copy)]
struct Setup {
    ours: bool,
    size: usize,
    lanes: usize,
    subject: &'static str,
    data: &'static [u8],
}

fn cpu_ns() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it only writes `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

impl Setup {
    /// Prints the figure of a work that does `count` operations in each lane, and exits.
    async fn time(self, work: impl AsyncFn(usize) -> Result) -> Result {
        work(1).await?;
        let mut count = 1;
        loop {
            let (before, began) = (cpu_ns(), Instant::now());
            work(count).await?;
            let elapsed = began.elapsed().as_secs_f64();
            if elapsed > 0.025 {
                println!("{}", (cpu_ns() - before) / (count * self.lanes) as f64);
                process::exit(0);
            }
            count = (count as f64 * (0.035 / elapsed).min(10.0)) as usize + 1;
        }
    }

    /// Likewise for one operation, which gets its lane and says whether its result is right.
    async fn each(self, operation: impl AsyncFn(usize) -> Result<bool> + 'static) -> Result {
        let operation = &*Box::leak(Box::new(operation));
        self.time(async |count| {
            let lane = move |number| async move {
                for _ in 0..count {
                    assert!(operation(number).await.unwrap(), "a wrong result");
                }
            };
            if self.ours {
                let tasks: Vec<_> = (0..self.lanes).map(lane).map(sixphase::spawn_local).collect();
                futures_util::future::try_join_all(tasks).await?;
            } else {
                let tasks = (0..self.lanes).map(lane).map(tokio::task::spawn_local);
                futures_util::future::try_join_all(tasks).await?;
            }
            Ok(())
        })
        .await
    }

    fn other_delays(self) -> impl Iterator<Item = Duration> {
        (0..self.size as u64).map(|number| Duration::from_secs(100 + number * 7919 % 1000))
    }

    async fn emit(self, total: Rc<Cell<usize>>, emit: impl Fn()) -> Result {
        self.time(async |count| {
            (0..count).for_each(|_| emit());
            assert_eq!(total.take(), count * self.size);
            Ok(())
        })
        .await
    }

    async fn post(
        self,
        post: impl Fn(Box<dyn FnOnce() + Send>) + Clone + Send + 'static,
    ) -> Result {
        static TOTAL: AtomicUsize = AtomicUsize::new(0);
        self.time(async |count| {
            let ((sender, done), post) = (tokio::sync::oneshot::channel(), post.clone());
            thread::spawn(move || {
                (0..count).for_each(|n| post(Box::new(move || TOTAL.store(n + 1, Relaxed))));
                post(Box::new(|| _ = sender.send(())));
            });
            done.await?;
            assert_eq!(TOTAL.swap(0, Relaxed), count);
            Ok(())
        })
        .await
    }
}

fn address() -> String {
    format!("127.0.0.1:{}", env::var("PORT").unwrap())
}

async fn our_handler(request: Request) -> sixphase::Result<()> {
    if request.upgrade().is_none() {
        let body = request.read_all().await?;
        return request.respond(200, &[Header::new("content-type", "text/plain")], body);
    }
    let socket = request.accept_websocket(&[])?;
    while let Some(message) = socket.recv().await {
        socket.send(&message).await?;
    }
    Ok(())
}

async fn ours(work: &str, setup: Setup) -> Result {
    let Setup { size, subject, data, .. } = setup;
    let local = sixphase::current()?;
    match work {
        "emit" => {
            let (emitter, total) = (sixphase::Emitter::new(), Rc::new(Cell::new(0)));
            for total in vec![total.clone(); size] {
                emitter.on("data", move |_| total.set(total.get() + 1))?;
            }
            setup.emit(total, || assert!(emitter.emit("data", &[1.into()]).unwrap())).await
        }
        "timer" => {
            setup.other_delays().try_for_each(|delay| local.set_timeout(delay, || ()).map(drop))?;
            setup.each(async move |_| Ok(local.set_timeout(LATER, || ())?.cancel())).await
        }
        "post" => {
            let handle = local.handle();
            setup.post(move |call| handle.post(call).unwrap()).await
        }
        "pool" => setup.each(async |lane| Ok(pool::run(move || lane).await? == lane)).await,
        "read" => setup.each(async move |_| Ok(fs::read(subject).await?.len() == size)).await,
        "write" => {
            let write = move |lane| fs::write(format!("{subject}{lane}"), data);
            setup.each(async move |lane| Ok(write(lane).await.is_ok())).await
        }
        "hash" => {
            setup.each(async move |_| Ok(crypto::hash("sha256", data).await?.len() == 32)).await
        }
        "pbkdf2" => {
            let derive = move || crypto::pbkdf2("sha256", b"password", b"salt", size as u64, 32);
            setup.each(async move |_| Ok(derive().await?.len() == 32)).await
        }
        "gzip" => setup.each(async move |_| Ok(zlib::gzip(data).await?.len() < size)).await,
        "resolve" => {
            let resolver = dns::Resolver::new()?;
            resolver.set_servers(&[subject.parse()?])?;
            let ask = async move |lane| {
                let name = format!("{lane}.{size}.test.");
                Ok(resolver.resolve(&name, dns::RecordType::A).await?.len() == size)
            };
            setup.each(ask).await
        }
        "echo" => {
            let (listener, mut clients) = (net::Listener::bind("127.0.0.1:0").await?, Vec::new());
            for _ in 0..setup.lanes {
                let client = Stream::connect(listener.local_addr()?).await?;
                clients.push(Cell::new(Some((client, vec![0; size]))));
                let peer = listener.accept().await?.ok_or("no connection")?;
                sixphase::spawn_local(async move {
                    while let Ok(Some(bytes)) = peer.recv().await {
                        peer.send(bytes).await.unwrap();
                    }
                });
            }
            let ask = async move |lane: usize| {
                let (mut client, mut reply) = clients[lane].take().ok_or("a busy lane")?;
                client.send(data).await?;
                client.read_exact(&mut reply).await?;
                Ok(clients[lane].replace(Some((client, reply))).is_none())
            };
            setup.each(ask).await
        }
        "child" => {
            let run = async move |_| {
                let mut cat = Command::new("cat").arg(subject).stdout(Stdio::Pipe).spawn()?;
                let read = cat.stdout.take().ok_or("no pipe")?.read_to_end(&mut Vec::new()).await?;
                Ok(read == size && cat.wait().await?.success())
            };
            setup.each(run).await
        }
        _ => {
            let server = sixphase::http::Server::new(our_handler)?;
            server.mount("/files", subject, None, Duration::ZERO)?;
            Ok(server.serve(address()).await?)
        }
    }
}

async fn usual_socket(mut socket: ws::WebSocket) {
    while let Some(Ok(message)) = socket.recv().await {
        _ = socket.send(message).await;
    }
}

async fn usual(work: &str, setup: Setup) -> Result {
    let Setup { size, subject, data, .. } = setup;
    let blocking = |job: fn(Setup) -> bool| {
        setup.each(async move |_| Ok(spawn_blocking(move || job(setup)).await?))
    };
    match work {
        // Rust has no usual emitter, so this is the map of closures that people write.
        "emit" => {
            let mut listeners = HashMap::<&str, Vec<Box<dyn Fn(usize)>>>::new();
            let total = Rc::new(Cell::new(0));
            for total in vec![total.clone(); size] {
                let listener = Box::new(move |number| total.set(total.get() + number));
                listeners.entry("data").or_default().push(listener);
            }
            let emit = || listeners[hint::black_box("data")].iter().for_each(|call| call(1));
            setup.emit(total, emit).await
        }
        "timer" => {
            // Only a poll sets a timer, and one that is past its task's budget does not.
            let set = |delay| {
                let mut sleep = Box::pin(tokio::task::unconstrained(tokio::time::sleep(delay)));
                let poll = sleep.as_mut().poll(&mut Context::from_waker(Waker::noop()));
                poll.is_pending().then_some(sleep)
            };
            let _others: Vec<_> = setup.other_delays().map(set).collect();
            setup.each(async move |_| Ok(set(LATER).is_some())).await
        }
        "post" => {
            let (sender, mut calls) =
                tokio::sync::mpsc::unbounded_channel::<Box<dyn FnOnce() + Send>>();
            tokio::task::spawn_local(async move {
                while let Some(call) = calls.recv().await {
                    call();
                }
            });
            setup.post(move |call| sender.send(call).unwrap()).await
        }
        "pool" => blocking(|_| true).await,
        "read" => {
            setup.each(async move |_| Ok(tokio::fs::read(subject).await?.len() == size)).await
        }
        "write" => {
            let write = move |lane| tokio::fs::write(format!("{subject}{lane}"), data);
            setup.each(async move |lane| Ok(write(lane).await.is_ok())).await
        }
        "hash" => blocking(|setup| Sha256::digest(setup.data)[..] != [0; 32]).await,
        "pbkdf2" => {
            let derive = |setup: Setup| {
                let mut key = [0; 32];
                pbkdf2::pbkdf2_hmac::<Sha256>(b"password", b"salt", setup.size as u32, &mut key);
                key != [0; 32]
            };
            blocking(derive).await
        }
        "gzip" => {
            let pack = |setup: Setup| {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
                encoder.write_all(setup.data).unwrap();
                encoder.finish().unwrap().len() < setup.size
            };
            blocking(pack).await
        }
        "resolve" => {
            let mut config = ResolverConfig::new();
            config.add_name_server(NameServerConfig::new(subject.parse()?, Protocol::Udp));
            let provider = TokioConnectionProvider::default();
            let mut builder = hickory_resolver::Resolver::builder_with_config(config, provider);
            builder.options_mut().cache_size = 0;
            let resolver = builder.build();
            let ask = async move |lane| {
                Ok(resolver.ipv4_lookup(format!("{lane}.{size}.test.")).await?.iter().count()
                    == size)
            };
            setup.each(ask).await
        }
        "echo" => {
            let (listener, mut clients) = (TcpListener::bind("127.0.0.1:0").await?, Vec::new());
            for _ in 0..setup.lanes {
                let client = TcpStream::connect(listener.local_addr()?).await?;
                let (mut peer, mut buffer) = (listener.accept().await?.0, vec![0; 64 << 10]);
                client.set_nodelay(true).and(peer.set_nodelay(true))?;
                clients.push(Cell::new(Some((client, vec![0; size]))));
                tokio::task::spawn_local(async move {
                    while let Ok(read @ 1..) = peer.read(&mut buffer).await {
                        peer.write_all(&buffer[..read]).await.unwrap();
                    }
                });
            }
            let ask = async move |lane: usize| {
                let (mut client, mut reply) = clients[lane].take().ok_or("a busy lane")?;
                client.write_all(data).await?;
                client.read_exact(&mut reply).await?;
                Ok(clients[lane].replace(Some((client, reply))).is_none())
            };
            setup.each(ask).await
        }
        "child" => {
            let run = move || tokio::process::Command::new("cat").arg(subject).output();
            setup.each(async move |_| Ok(run().await?.stdout.len() == size)).await
        }
        _ => {
            let upgrade = async |upgrade: WebSocketUpgrade| upgrade.on_upgrade(usual_socket);
            let router = axum::Router::new()
                .route("/", post(async |body: axum::body::Bytes| body))
                .route("/socket", any(upgrade))
                .nest_service("/files", tower_http::services::ServeDir::new(subject));
            let listener = TcpListener::bind(address()).await?;
            let eager = |socket: &mut TcpStream| _ = socket.set_nodelay(true);
            Ok(axum::serve(axum::serve::ListenerExt::tap_io(listener, eager), router).await?)
        }
    }
}

fn main() -> Result {
    let words = env::args().collect::<Vec<_>>().leak();
    let [_, side, work, size, lanes, subject] = &*words else { return Err("see the usage".into()) };
    let data = std::fs::read(subject).unwrap_or_default().leak();
    let setup = Setup {
        ours: side == "sixphase",
        size: size.parse()?,
        lanes: lanes.parse()?,
        subject,
        data,
    };
    if setup.ours {
        return sixphase::block_on(ours(work, setup))?;
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    tokio::task::LocalSet::new().block_on(&runtime, usual(work, setup))
}
