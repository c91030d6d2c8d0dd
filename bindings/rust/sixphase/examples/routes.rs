//! Native handlers: a whole response, a streamed one and a WebSocket.

use sixphase::http::{self, Header, Request};

async fn route(request: Request) -> sixphase::Result<()> {
    match request.path() {
        b"/" => request.respond(200, &[Header::new("content-type", "text/plain")], "Hello, World!"),
        b"/echo" => {
            request.begin(200, &[])?;
            while let Some(part) = request.read().await? {
                request.write(part).await?;
            }
            request.end(&[])
        }
        b"/chat" => {
            let socket = request.accept_websocket(&[])?;
            while let Some(message) = socket.recv().await {
                socket.send(&message).await?;
            }
            Ok(())
        }
        _ => request.respond(404, &[], ""),
    }
}

fn main() -> sixphase::Result<()> {
    let port = std::env::var("PORT").unwrap_or("8000".into());
    sixphase::block_on(http::serve(format!("127.0.0.1:{port}"), route))?
}
