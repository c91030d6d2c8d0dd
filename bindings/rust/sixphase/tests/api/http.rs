//! The native HTTP interface. The conformance suite checks the protocol.

use std::cell::Cell;
use std::future::ready;

use futures_util::FutureExt;
use sixphase::http::{self, Departure, Header, Request, Server};
use sixphase::{Code, Stream, spawn_local};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::support::*;

/// Gives a server that hands its requests to the test, and a client of it.
async fn handing_over() -> sixphase::Result<(Server, UnboundedReceiver<Request>, Stream)> {
    let (sender, requests) = unbounded_channel();
    let server =
        Server::new(move |request| ready(sender.send(request).map_err(|_| "the test is over")))?;
    let client = Stream::connect(server.listen(":0").await?).await?;
    Ok((server, requests, client))
}

#[test]
fn the_head_and_the_connection_are_told() {
    run(async {
        let (server, mut requests, client) = handing_over().await?;
        client.send("GET /a%20b?q HTTP/1.1\r\nHost: h\r\nX-A: 1\r\n\r\n".repeat(2)).await?;
        let (first, second) = (requests.recv().await.unwrap(), requests.recv().await.unwrap());
        assert_eq!((first.method(), first.scheme(), first.version()), ("GET", "http", (1, 1)));
        assert_eq!((first.target(), first.authority()), (&b"/a%20b?q"[..], &b"h"[..]));
        assert_eq!(http::decode_path(first.path()), b"/a b");
        assert_eq!(format!("{:?}", first.headers().collect::<Vec<_>>()), "[host: h, x-a: 1]");
        assert_eq!(
            (first.peer_addr()?, first.local_addr()?),
            (client.local_addr()?, server.local_addr()?)
        );
        first.connection_data(|| Cell::new(1)).set(2);
        assert_eq!(second.connection_data(|| Cell::new(0)).get(), 2);
        assert_eq!((first.read().await?, first.try_read()?), (None, None));
        first.inform(103, &[Header::new("link", "</a>")])?;
        let hints = format!("HTTP/1.1 103 {}\r\nlink: </a>\r\n\r\n", http::reason(103));
        assert_eq!(client.recv().await?.unwrap(), hints.as_bytes());
        assert_eq!(code(server.on("request", |_| ())), Code::EINVAL);
        Ok(())
    });
}

#[test]
fn a_dropped_read_loses_no_bytes() {
    run(async {
        let (_server, mut requests, client) = handing_over().await?;
        client.send("POST / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n").await?;
        let request = requests.recv().await.unwrap();
        assert_eq!((request.body_length(), request.try_read()?), (None, Some(vec![])));
        assert!(request.read().now_or_never().is_none());
        client.send("2\r\nab\r\n").await?;
        sixphase::time::sleep(MOMENT * 5).await?;
        client.send("1\r\nc\r\n0\r\nSum: 3\r\n\r\n").await?;
        assert_eq!(request.read_all().await?, b"abc");
        assert_eq!(request.trailers(), [("sum".into(), b"3".into())]);
        Ok(())
    });
}

#[test]
fn a_handlers_fault_gives_500_and_only_its_errors_are_warnings() {
    run(async {
        let trace = Trace::default();
        let warnings = trace.clone();
        sixphase::on_warning(move |text| warnings.add(text));
        let server = Server::new(async |request: Request| match request.path() {
            b"/forgets" => Ok(()),
            b"/status" => request.respond(42, &[], ""),
            _ => request.read_all().await.map(drop),
        })?;
        server.set_max_body_bytes(2)?;
        assert_eq!(code(server.set_max_fields(0)), Code::ERANGE);
        let address = server.listen(":0").await?;
        for (line, status) in [("GET /forgets", 500), ("GET /status", 500), ("POST /", 413)] {
            assert!(ask(&address, line, "abc").await?.starts_with(&format!("HTTP/1.1 {status} ")));
        }
        assert_eq!(
            trace.text(),
            "a request's handler failed: cannot send the response: out of range"
        );
        Ok(())
    });
}

#[test]
fn a_handler_learns_how_its_client_left() {
    run(async {
        let (server, mut requests, client) = handing_over().await?;
        client.send("GET /kept HTTP/1.1\r\nHost: h\r\n\r\n").await?;
        let request = requests.recv().await.unwrap();
        assert!(request.departure().now_or_never().is_none());
        client.end().await?;
        assert_eq!(request.departure().await, Departure::HalfClosed);
        let other = Stream::connect(server.local_addr()?).await?;
        other.send("GET / HTTP/1.1\r\nHost: h\r\n\r\n").await?;
        let second = requests.recv().await.unwrap();
        drop(server);
        assert_eq!(second.departure().await, Departure::Gone);
        assert_eq!(request.path(), b"/kept");
        assert_eq!(code(request.respond(200, &[], "")), Code::ECLOSED);
        Ok(())
    });
}

#[test]
fn a_stop_lets_a_request_finish_and_it_is_logged() {
    run(async {
        let ((server, mut requests, client), folder) = (handing_over().await?, Folder::new());
        server.log_to(std::fs::File::create(folder.0.join("log"))?, "web ")?;
        client.send("GET /last HTTP/1.1\r\nHost: h\r\n\r\n").await?;
        let request = requests.recv().await.unwrap();
        server.stop(NEVER)?;
        sixphase::time::sleep(MOMENT).await?;
        request.respond(200, &[], "bye")?;
        assert!(read_to_end(&client).await?.ends_with(b"bye"));
        drop(client);
        server.closed().await?;
        let log = std::fs::read_to_string(folder.0.join("log"))?;
        assert!(log.starts_with("web 127.0.0.1:") && log.ends_with("/last HTTP/1.1\" 200 3\n"));
        Ok(())
    });
}

#[test]
fn an_exchange_is_a_stream_on_an_adopted_connection() {
    run(async {
        let server = Server::new(async |request: Request| {
            let stream = request.into_stream()?;
            stream.pipe_to(&stream).await.map(drop)
        })?;
        let (client, served) = Stream::pair()?;
        server.adopt(served)?;
        client.send("POST / HTTP/1.0\r\nContent-Length: 4\r\n\r\necho").await?;
        let response = spawn_local(async move { read_to_end(&client).await }).await??;
        assert!(response.starts_with(b"HTTP/1.1 200 ") && response.ends_with(b"\r\n\r\necho"));
        Ok(())
    });
}

#[test]
fn files_are_sent_by_a_mount_or_a_handler_and_compressed_on_request() {
    run(async {
        let (folder, text) = (Folder::new(), "text".repeat(100));
        let path = folder.0.join("a.txt");
        std::fs::write(&path, &text)?;
        let server = Server::new(move |request: Request| {
            ready(request.send_file(200, &[], std::fs::File::open(&path).unwrap(), Some("a.css")))
        })?;
        server.mount("/files", &folder.0, Some("a.txt"), NEVER)?;
        assert_eq!(code(server.mount("/", folder.0.join("none"), None, NEVER)), Code::ENOENT);
        let address = server.listen(":0").await?;
        for (line, field) in [("GET /files/", "max-age=3600"), ("GET /other", "text/css")] {
            let response = ask(&address, line, "").await?;
            assert!(response.contains(field) && response.ends_with(&text), "{response}");
        }
        server.set_gzip_level(1)?;
        server.set_min_gzip_bytes(100)?;
        let client = Stream::connect(&address).await?;
        client.send("GET /files/ HTTP/1.0\r\nAccept-Encoding: gzip\r\n\r\n").await?;
        let response = read_to_end(&client).await?;
        assert!(String::from_utf8_lossy(&response).contains("content-encoding: gzip"));
        Ok(())
    });
}

#[test]
fn proxies_are_trusted_and_fields_added_as_set() {
    run(async {
        let (server, mut requests, _) = handing_over().await?;
        server.set_common_headers(&[("x-a", "1"), ("x-b", "2")])?;
        assert_eq!(code(server.set_common_headers(&[("x-a", "1\nx-c: 3")])), Code::EHEADER);
        assert_eq!(code(server.set_trusted_proxies(&["nobody"])), Code::EINVAL);
        for (proxies, named) in [(&["127.0.0.1"][..], "192.0.2.1".parse().ok()), (&[], None)] {
            server.set_trusted_proxies(proxies)?;
            let client = Stream::connect(server.local_addr()?).await?;
            client.send("GET / HTTP/1.0\r\nX-Forwarded-For: 192.0.2.1\r\n\r\n").await?;
            let request = requests.recv().await.unwrap();
            assert_eq!(request.forwarded_for(), named);
            request.respond(200, &[Header::new("x-a", "mine")], "")?;
            let response = String::from_utf8(read_to_end(&client).await?)?;
            assert!(response.contains("x-b: 2\r\n") && !response.contains("x-a: 1"), "{response}");
        }
        Ok(())
    });
}

#[test]
fn only_a_listed_peer_names_its_client_by_the_proxy_protocol() {
    const HEADER: &str = "PROXY TCP4 192.0.2.1 192.0.2.2 5000 80\r\n";
    run(async {
        let (server, mut requests, _) = handing_over().await?;
        assert_eq!(code(server.set_proxy_protocol_from(&["a name"])), Code::EINVAL);
        server.set_proxy_protocol_from(&["192.0.2.9", "127.0.0.0/8"])?;
        let proxy = Stream::connect(server.local_addr()?).await?;
        proxy.send(format!("{HEADER}GET / HTTP/1.1\r\nHost: h\r\n\r\n")).await?;
        assert_eq!(requests.recv().await.unwrap().peer_addr()?.to_string(), "192.0.2.1:5000");
        server.set_proxy_protocol_from(&["192.0.2.9"])?;
        let stranger = Stream::connect(server.local_addr()?).await?;
        stranger.send(HEADER).await?;
        assert!(stranger.recv().await?.unwrap().starts_with(b"HTTP/1.1 400 "));
        Ok(())
    });
}
