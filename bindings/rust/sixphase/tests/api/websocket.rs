//! WebSockets, native and under axum, and connections that are taken over.

use axum::Router;
use axum::extract::WebSocketUpgrade;
use futures_util::AsyncReadExt;
use sixphase::http::{Payload, Request, Server, Upgrade};
use sixphase::{BoxError, Code, Stream, time, tower};

use crate::support::*;

/// Sends a handshake and `early` together, and gives the connection and the response's head.
async fn shake(server: &Server, path: &str, early: &[u8]) -> Result<(Stream, String), BoxError> {
    let client = Stream::connect(server.local_addr()?).await?;
    let fields =
        "Host: h\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13";
    let head = format!(
        "GET {path} HTTP/1.1\r\n{fields}\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
    );
    client.send([head.as_bytes(), early].concat()).await?;
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        head.extend(take(&client, 1).await?);
    }
    Ok((client, String::from_utf8(head)?))
}

async fn take(mut client: &Stream, size: usize) -> std::io::Result<Vec<u8>> {
    let mut bytes = vec![0; size];
    client.read_exact(&mut bytes).await.map(|()| bytes)
}

/// A client's frame, with a mask of zeros.
fn frame(opcode: u8, payload: &[u8]) -> Vec<u8> {
    [&[0x80 | opcode, 0x80 | payload.len() as u8, 0, 0, 0, 0], payload].concat()
}

#[test]
fn messages_keep_their_kind_and_a_drop_ends_the_socket() {
    run(async {
        let server = Server::new(async |request: Request| {
            assert_eq!(request.upgrade(), Some(Upgrade::WebSocket));
            let socket = request.accept_websocket(&[])?;
            assert_eq!(socket.recv().await, Some(Payload::Text("é".into())));
            socket.send(&socket.recv().await.unwrap()).await?;
            assert_eq!(
                (code(socket.ping(&[0; 126])), code(socket.end(5, ""))),
                (Code::ERANGE, Code::ERANGE)
            );
            socket.ping(b"")
        })?;
        server.listen(":0").await?;
        let (client, _) =
            shake(&server, "/", &[frame(1, "é".as_bytes()), frame(2, b"a")].concat()).await?;
        assert_eq!(take(&client, 9).await?, b"\x82\x01a\x89\x00\x88\x02\x03\xe8");
        Ok(())
    });
}

#[test]
fn a_client_waits_for_a_handler_that_does_not_read() {
    run(async {
        let (sender, mut sockets) = tokio::sync::mpsc::unbounded_channel();
        let server = Server::new(move |request: Request| {
            std::future::ready(
                request.accept_websocket(&[]).map(|socket| drop(sender.send(socket))),
            )
        })?;
        server.listen(":0").await?;
        let (client, _) = shake(&server, "/", b"").await?;
        let socket = sockets.recv().await.unwrap();
        let (large, mut sent) = ([&b"\x82\xfe\x80\0\0\0\0\0"[..], &[7; 0x8000]].concat(), 0);
        while time::timeout(MOMENT * 100, client.send(&large)).await.is_ok() {
            sent += 1;
            assert!(sent < 2000);
        }
        client.queue(frame(8, b"\x0f\xa0bye"))?;
        while let Some(message) = socket.recv().await {
            assert_eq!(message.as_ref().len(), 0x8000);
            sent -= 1;
        }
        assert_eq!((sent, socket.ending()), (0, Some((4000, "bye".into()))));
        assert_eq!(code(socket.send_text("late").await), Code::ECLOSED);
        Ok(())
    });
}

#[test]
fn a_connection_is_taken_over_with_what_followed_its_request() {
    run(async {
        let server = Server::new(async |request: Request| {
            let stream = request.take_over()?;
            stream.send("mine\r\n\r\n").await?;
            stream.pipe_to(&stream).await.map(drop)
        })?;
        server.listen(":0").await?;
        let (client, head) = shake(&server, "/", b"early ").await?;
        client.send("late").await?;
        client.end().await?;
        assert_eq!((&*head, &*read_to_end(&client).await?), ("mine\r\n\r\n", &b"early late"[..]));
        Ok(())
    });
}

#[test]
fn axums_own_websockets_work() {
    run(async {
        let echo = async |upgrade: WebSocketUpgrade| {
            upgrade.on_upgrade(async |mut socket| {
                while let Some(Ok(message)) = socket.recv().await {
                    _ = socket.send(message).await;
                }
            })
        };
        let server = tower::server(Router::new().route("/ws", axum::routing::get(echo)))?;
        server.listen(":0").await?;
        let (client, head) = shake(&server, "/ws", b"").await?;
        assert!(
            head.starts_with("HTTP/1.1 101 ") && head.contains("connection: upgrade"),
            "{head}"
        );
        for text in [b"one", b"two"] {
            client.send(frame(1, text)).await?;
            assert_eq!(take(&client, 5).await?, [b"\x81\x03", &text[..]].concat());
        }
        drop(client);
        let (client, head) = shake(&server, "/none", b"").await?;
        assert!(head.starts_with("HTTP/1.1 404 "));
        assert_eq!(read_to_end(&client).await?, b"");
        until(|| server.connections() == 0).await;
        Ok(())
    });
}
