//! Answers every request with "Hello, World!", on 127.0.0.1:$PORT.

use sixphase::http::{self, Header, Request};

async fn hello(request: Request) -> sixphase::Result<()> {
    request.respond(200, &[Header::new("content-type", "text/plain")], "Hello, World!")
}

fn main() -> sixphase::Result<()> {
    let port = std::env::var("PORT").unwrap_or("8000".into());
    sixphase::block_on(http::serve(format!("127.0.0.1:{port}"), hello))?
}
