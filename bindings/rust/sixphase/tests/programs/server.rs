//! The routes of tests/conformance/README.md, on the native interface.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use sixphase::BoxError;
use sixphase::http::{self, Header, Payload, Request};

static BLOCKS: AtomicU64 = AtomicU64::new(0);
static ENDED: AtomicU64 = AtomicU64::new(0);

async fn echo(request: Request) -> sixphase::Result<()> {
    let offers = request.header("sec-websocket-protocol").unwrap_or_default();
    let chat = offers.split(|&byte| byte == b',').any(|offer| offer.trim_ascii() == b"chat");
    let chosen = chat.then_some(Header::new("sec-websocket-protocol", "chat"));
    let socket = request.accept_websocket(chosen.as_slice())?;
    while let Some(message) = socket.recv().await {
        match message {
            Payload::Text(text) if text == "close" => socket.end(4000, "asked")?,
            message => socket.send(&message).await?,
        }
    }
    Ok(())
}

async fn route(request: Request) -> Result<(), BoxError> {
    match request.path() {
        b"/hello" => {
            request.respond(200, &[Header::new("content-type", "text/plain")], "Hello, World!")
        }
        path if path.starts_with(b"/info") => {
            let mut lines = vec![request.method().as_bytes(), path, request.query()];
            let fields = request.headers().filter(|field| field.name() == b"x-test");
            lines.extend(fields.map(|field| field.value()).chain([&b""[..]]));
            let body = lines.join(&b'\n');
            request.respond(200, &[], body)
        }
        b"/echo" => {
            let body = request.read_all().await?;
            request.respond(200, &[], body)
        }
        b"/pipe" => {
            request.begin(200, &[])?;
            while let Some(part) = request.read().await? {
                request.write(part).await?;
            }
            request.end(&[])
        }
        b"/slow" => {
            sixphase::time::sleep(Duration::from_millis(50)).await?;
            request.respond(200, &[], "slow")
        }
        b"/status" => {
            let status = String::from_utf8_lossy(request.query()).parse()?;
            request.respond(status, &[], "body")
        }
        b"/cookies" => {
            request.respond(200, &["a=1", "b=2"].map(|value| Header::new("set-cookie", value)), "")
        }
        b"/trailers" => {
            request.begin(200, &[])?;
            request.write("body").await?;
            request.end(&[Header::new("x-sum", "4")])
        }
        b"/endless" => {
            request.begin(200, &[])?;
            while request.write(&[b'x'; 16384]).await.is_ok() {
                BLOCKS.fetch_add(1, Relaxed);
            }
            ENDED.fetch_add(1, Relaxed);
            Ok(())
        }
        b"/progress" => {
            request.respond(200, &[], format!("{} {}", BLOCKS.load(Relaxed), ENDED.load(Relaxed)))
        }
        b"/ws" => echo(request).await,
        b"/fail" => panic!("as asked"),
        b"/fail-midway" => {
            request.begin(200, &[])?;
            request.write("part").await?;
            panic!("as asked")
        }
        b"/short" => {
            request.begin(200, &[Header::new("content-length", "10")])?;
            request.write("abc").await?;
            request.end(&[])
        }
        b"/inject" => request.respond(200, &[Header::new("x-test", "a\r\nx-injected: b")], ""),
        _ => request.respond(404, &[], ""),
    }
    .map_err(Into::into)
}

fn main() -> Result<(), BoxError> {
    let port = std::env::var("PORT")?.parse()?;
    Ok(sixphase::block_on(http::serve(("127.0.0.1", port), route))??)
}
