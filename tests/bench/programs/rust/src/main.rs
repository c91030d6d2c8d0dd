//! usage: sixphase-bench sixphase|sixphase-axum|hyper|hyper-axum [THREADS] [pipelined]
//!
//! Each thread has a loop or a single-threaded runtime of its own, and its own socket on $PORT.

use std::convert::Infallible;
use std::{env, thread};

use axum::Router;
use axum::routing::get;
use http_body_util::Full;
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use sixphase::BoxError;
use sixphase::http::{Header, Request, Server};
use tokio::net::{TcpListener, TcpSocket};

const HELLO: &str = "Hello, World!";

fn router() -> Router {
    Router::new().route("/", get(async || HELLO)).with_state(())
}

async fn hello(request: Request) -> sixphase::Result<()> {
    request.respond(200, &[Header::new("content-type", "text/plain")], HELLO)
}

async fn hyper_hello(
    _: hyper::Request<Incoming>,
) -> Result<hyper::Response<Full<Bytes>>, Infallible> {
    let mut response = hyper::Response::new(Full::new(Bytes::from_static(HELLO.as_bytes())));
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain"));
    Ok(response)
}

async fn serve_hyper<S, B>(listener: TcpListener, service: S) -> Result<(), BoxError>
where
    S: Service<hyper::Request<Incoming>, Response = hyper::Response<B>, Error = Infallible>,
    S: Clone + 'static,
    B: Body<Error: Into<BoxError>> + 'static,
{
    // Copying small bodies beside the head is faster than a vectored write.
    let mut settings = http1::Builder::new();
    settings.writev(false).pipeline_flush(env::args().any(|word| word == "pipelined"));
    loop {
        let (socket, _) = listener.accept().await?;
        socket.set_nodelay(true)?;
        tokio::task::spawn_local(settings.serve_connection(TokioIo::new(socket), service.clone()));
    }
}

fn serve_ours(
    listener: std::net::TcpListener,
    make: impl FnOnce() -> sixphase::Result<Server>,
) -> Result<(), BoxError> {
    Ok(sixphase::block_on(async {
        let server = make()?;
        server.listen_fd(listener).await?;
        server.closed().await
    })??)
}

fn serve(contender: &str) -> Result<(), BoxError> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let address = format!("127.0.0.1:{}", env::var("PORT")?).parse()?;
    let listener = runtime.block_on(async {
        let socket = TcpSocket::new_v4()?;
        socket.set_reuseaddr(true)?;
        socket.set_reuseport(true)?;
        socket.bind(address)?;
        socket.listen(4096)
    })?;
    let tasks = tokio::task::LocalSet::new();
    match contender {
        "sixphase" => serve_ours(listener.into_std()?, || Server::new(hello)),
        "sixphase-axum" => serve_ours(listener.into_std()?, || sixphase::tower::server(router())),
        "hyper" => tasks.block_on(&runtime, serve_hyper(listener, service_fn(hyper_hello))),
        "hyper-axum" => {
            tasks.block_on(&runtime, serve_hyper(listener, TowerToHyperService::new(router())))
        }
        other => Err(format!("there is no contender {other}").into()),
    }
}

fn main() -> Result<(), BoxError> {
    let contender = env::args().nth(1).ok_or("name a contender")?;
    let threads = env::args().nth(2).map_or(Ok(1), |count| count.parse())?;
    thread::scope(|scope| {
        for _ in 1..threads {
            scope.spawn(|| serve(&contender).unwrap());
        }
        serve(&contender)
    })
}
