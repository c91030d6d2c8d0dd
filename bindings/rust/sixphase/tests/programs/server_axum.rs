//! The routes of tests/conformance/README.md, as an axum Router.

use std::future::ready;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::AppendHeaders;
use axum::routing::{any, get, post};
use futures_util::{StreamExt, stream};
use http_body_util::BodyExt;

static BLOCKS: AtomicU64 = AtomicU64::new(0);
static ENDED: AtomicU64 = AtomicU64::new(0);

async fn info(method: Method, uri: Uri, headers: HeaderMap) -> String {
    let mut lines = vec![method.as_str(), uri.path(), uri.query().unwrap_or("")];
    lines.extend(headers.get_all("x-test").iter().filter_map(|value| value.to_str().ok()));
    lines.join("\n") + "\n"
}

async fn slow() -> &'static str {
    tokio::time::sleep(Duration::from_millis(50)).await;
    "slow"
}

async fn status(uri: Uri) -> (StatusCode, &'static str) {
    (uri.query().unwrap().parse().unwrap(), "body")
}

fn streamed(text: &'static str) -> Body {
    Body::from_stream(stream::iter([io::Result::Ok(text)]))
}

async fn trailers() -> Body {
    let trailers = HeaderMap::from_iter([("x-sum".parse().unwrap(), 4.into())]);
    Body::new(streamed("body").with_trailers(ready(Some(Ok(trailers)))))
}

async fn endless() -> Body {
    struct Producer;
    impl Drop for Producer {
        fn drop(&mut self) {
            ENDED.fetch_add(1, Relaxed);
        }
    }
    Body::from_stream(stream::unfold(Producer, async |producer| {
        BLOCKS.fetch_add(1, Relaxed);
        Some((io::Result::Ok(&[b'x'; 16384][..]), producer))
    }))
}

async fn fail() {
    panic!("as asked")
}

async fn fail_midway() -> Body {
    let parts = stream::iter([Some("part"), None]);
    Body::from_stream(parts.map(|part| io::Result::Ok(part.expect("as asked"))))
}

fn main() -> Result<(), sixphase::BoxError> {
    let cookies = AppendHeaders([("set-cookie", "a=1"), ("set-cookie", "b=2")]);
    let app = Router::new()
        .route("/hello", any(([("content-type", "text/plain")], "Hello, World!")))
        .route("/info", any(info))
        .route("/info/{*rest}", any(info))
        .route("/echo", post(async |body: Bytes| body))
        .route("/pipe", post(async |body: Body| body))
        .route("/slow", get(slow))
        .route("/status", get(status))
        .route("/cookies", get((cookies, "")))
        .route("/trailers", get(trailers))
        .route("/endless", get(endless))
        .route("/progress", get(async || format!("{BLOCKS:?} {ENDED:?}")))
        .route("/fail", get(fail))
        .route("/fail-midway", get(fail_midway))
        .route("/short", get(async || ([("content-length", "10")], streamed("abc"))))
        .route("/inject", get(([("x-test", "a\r\nx-injected: b")], "")))
        .layer(DefaultBodyLimit::disable());
    let port = std::env::var("PORT")?.parse()?;
    Ok(sixphase::block_on(sixphase::tower::serve(("127.0.0.1", port), app))??)
}
