//! An axum Router, and Tokio under its handlers.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{ConnectInfo, Request};
use axum::routing::{any, get as on_get};
use http_body_util::BodyExt;
use sixphase::net::Listener;
use sixphase::process::{Command, Stdio};
use sixphase::{Stream, tower};
use tokio::io::AsyncReadExt;

use crate::support::*;

#[test]
fn handlers_await_tokios_timers_sockets_and_tasks() {
    run(async {
        let upstream = Listener::bind(":0").await?;
        let target = upstream.local_addr()?.socket_addr().unwrap();
        let handler = async move |body: Body| {
            tokio::time::sleep(MOMENT).await;
            let mut text = String::new();
            let mut socket = tokio::net::TcpStream::connect(target).await.unwrap();
            socket.read_to_string(&mut text).await.unwrap();
            let body = tokio::spawn(to_bytes(body, usize::MAX)).await.unwrap().unwrap();
            format!("{text} {}", body.len())
        };
        let server = tower::server(Router::new().route("/", any(handler)))?;
        let address = server.listen(":0").await?;
        let serving = async { upstream.accept().await?.unwrap().send("upstream").await };
        let body = "x".repeat(300_000);
        let (response, served) =
            futures_util::future::join(ask(&address, "PUT /", &body), serving).await;
        assert!(response?.ends_with("\r\n\r\nupstream 300000"));
        Ok(served?)
    });
}

#[test]
fn a_runtime_with_threads_is_shared_and_one_without_is_not() -> Outcome {
    let threaded =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let single = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    for (runtime, is_shared) in [(threaded, true), (single, false)] {
        let outer = runtime.handle().id();
        runtime.block_on(async {
            run(async {
                let server = tower::server(Router::new().fallback(async move || {
                    tokio::time::sleep(MOMENT).await;
                    (tokio::runtime::Handle::current().id() == outer).to_string()
                }))?;
                assert_eq!(get(&server.listen(":0").await?, "/").await?, is_shared.to_string());
                Ok(())
            })
        });
    }
    Ok(())
}

/// Gives the status line, the sorted fields but for the date, and the body.
fn essence(response: &str) -> (Vec<String>, &str) {
    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    let lines = head.lines().filter(|line| !line.starts_with("date:"));
    let mut lines: Vec<_> = lines.map(str::to_owned).collect();
    lines.sort();
    (lines, body)
}

#[test]
fn responses_are_those_of_axums_own_server() -> Outcome {
    let many = (0..20).map(|number| ("x-many", number.to_string())).collect::<Vec<_>>();
    let parts = || futures_util::stream::iter(["a", "", "bc"].map(std::io::Result::Ok));
    let app = Router::new()
        .route("/", on_get("text"))
        .route("/large", on_get("x".repeat(400_000)))
        .route("/many", on_get((axum::response::AppendHeaders(many), ())))
        .route("/redirect", on_get(axum::response::Redirect::to("/")))
        .route("/empty", on_get(axum::http::StatusCode::NO_CONTENT))
        .route("/stream", on_get(async move || Body::from_stream(parts())))
        .route("/echo", any(async |body: Body| body))
        .route(
            "/head",
            any(async |request: Request| format!("{:?}", request.into_parts().0.headers)),
        );
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))?;
    let theirs = listener.local_addr()?.to_string().parse()?;
    runtime.spawn(axum::serve(listener, app.clone()).into_future());
    run(async {
        let server = tower::server(app)?;
        let ours = server.listen(":0").await?;
        let paths = ["/", "/large", "/many", "/redirect", "/empty", "/stream", "/head", "/none"];
        let others = [("HEAD /", ""), ("DELETE /", ""), ("POST /echo", "body"), ("POST /echo", "")];
        let gets = paths.map(|path| (format!("GET {path}"), ""));
        for (line, body) in gets.into_iter().chain(others.map(|(line, body)| (line.into(), body))) {
            let (ours, theirs) = (ask(&ours, &line, body).await?, ask(&theirs, &line, body).await?);
            assert_eq!(essence(&ours), essence(&theirs), "{line}");
        }
        Ok(())
    });
    Ok(())
}

#[test]
fn a_handler_is_dropped_when_its_client_is_gone() {
    run(async {
        let token = Arc::new(());
        let weak = Arc::downgrade(&token);
        let server = tower::server(Router::new().fallback(async move || {
            let _token = weak.upgrade();
            Body::from_stream(futures_util::stream::once(async move {
                let _token = _token;
                std::future::pending::<std::io::Result<&str>>().await
            }))
        }))?;
        let client = Stream::connect(server.listen(":0").await?).await?;
        client.send("GET / HTTP/1.1\r\nHost: h\r\n\r\n").await?;
        // Closing with the response's head unread resets the connection.
        sixphase::Watcher::new(client.duplicate_fd()?)?.readable().await?;
        assert_eq!(Arc::strong_count(&token), 2);
        drop(client);
        until(|| Arc::strong_count(&token) == 1).await;
        Ok(())
    });
}

#[test]
fn a_body_gives_trailers_and_fails_once_its_server_is_gone() -> Outcome {
    let (sender, mut bodies) = tokio::sync::mpsc::unbounded_channel();
    run(async {
        let server = tower::server(Router::new().fallback(async move |body: Body| {
            sender.send(body).unwrap();
            std::future::pending::<()>().await
        }))?;
        let address = server.listen(":0").await?;
        let (first, second) = (Stream::connect(&address).await?, Stream::connect(&address).await?);
        let head = "POST / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n";
        first.send(format!("{head}1\r\na\r\n0\r\nSum: 1\r\n\r\n")).await?;
        let whole = bodies.recv().await.unwrap().collect().await?;
        assert_eq!(whole.trailers().unwrap()["sum"], "1");
        assert_eq!(whole.to_bytes(), "a");
        second.send(head).await?;
        until(|| !bodies.is_empty()).await;
        Ok(())
    });
    let body = bodies.try_recv()?;
    assert!(std::thread::spawn(|| sixphase::block_on(body.collect())).join().unwrap()?.is_err());
    Ok(())
}

#[test]
fn a_handler_gets_the_clients_address_over_http_2() {
    run(async {
        let handler = async |ConnectInfo(peer): ConnectInfo<SocketAddr>, request: Request| {
            format!("{} {:?} {}", peer.ip(), request.version(), request.uri())
        };
        let server = tower::server_with(Router::new().fallback(handler), |request, extensions| {
            extensions.insert(ConnectInfo(request.peer_addr().unwrap().socket_addr().unwrap()));
        })?;
        let url = format!("http://{}/a?b", server.listen(":0").await?);
        let mut curl = Command::new("curl");
        // It hangs under a sanitizer that was preloaded for this program.
        curl.env_remove("LD_PRELOAD");
        curl.args(["-s", "--noproxy", "*", "--http2-prior-knowledge", &url]).stdout(Stdio::Pipe);
        let output = read_to_end(curl.spawn()?.stdout.as_ref().unwrap()).await?;
        assert_eq!(String::from_utf8(output)?, format!("127.0.0.1 HTTP/2.0 {url}"));
        Ok(())
    });
}
