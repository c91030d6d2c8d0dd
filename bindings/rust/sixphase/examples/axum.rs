//! Serves an axum Router on 127.0.0.1:$PORT.

use std::time::Duration;

use axum::Router;
use axum::extract::Path;
use axum::routing::get;

async fn greet_slowly(Path(name): Path<String>) -> String {
    tokio::time::sleep(Duration::from_millis(10)).await;
    format!("Hello, {name}!")
}

fn main() -> sixphase::Result<()> {
    let app = Router::new()
        .route("/", get(async || "Hello, World!"))
        .route("/greet/{name}", get(greet_slowly));
    let port = std::env::var("PORT").unwrap_or("8000".into());
    sixphase::block_on(sixphase::tower::serve(format!("127.0.0.1:{port}"), app))?
}
