//! The worker that tests/system/workers/cluster_worker.c describes. With the argument "axum", its
//! routes are an axum Router.

use std::path::Path;
use std::process;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::http::Uri;
use sixphase::cluster::Member;
use sixphase::http::{self, Request};
use sixphase::{Message, Result};

const PAUSE: Duration = Duration::from_millis(5);

fn say(word: &str) {
    _ = Member::get().and_then(|member| member.send(word));
}

/// Does what a path asks for at once, and says whether it asks to hold.
fn obey(path: &[u8]) -> bool {
    match path {
        b"/hold" => say("holding"),
        b"/crash" => process::exit(3),
        b"/block" => {
            say("blocking");
            while Path::new("block").exists() {
                std::thread::sleep(PAUSE);
            }
        }
        _ => {}
    }
    path == b"/hold"
}

fn answer(body: &[u8]) -> Vec<u8> {
    [format!("{} ", process::id()).as_bytes(), body].concat()
}

async fn native(request: Request) -> Result<()> {
    let holds = obey(request.path());
    while holds && Path::new("hold").exists() {
        sixphase::time::sleep(PAUSE).await?;
    }
    let body = request.read_all().await?;
    if request.path() == b"/until-stopping" {
        Member::get()?.stopping().await?;
    }
    request.respond(200, &[], answer(&body))
}

async fn routed(uri: Uri, body: Bytes) -> Vec<u8> {
    let holds = obey(uri.path().as_bytes());
    while holds && Path::new("hold").exists() {
        tokio::time::sleep(PAUSE).await;
    }
    answer(&body)
}

fn main() -> Result<()> {
    sixphase::block_on(async {
        if let Ok(member) = Member::get() {
            member.on_message(|message| {
                _ = Member::get().and_then(|member| match message == "shout".into() {
                    true => member.broadcast("hello", process::id()),
                    false => member.send(message),
                });
            })?;
            member.on_broadcast(|name, message| {
                _ = Member::get()
                    .and_then(|member| member.send(vec![Message::from(name), message]));
            })?;
        }
        let address = format!(":{}", std::env::var("PORT").unwrap_or("0".into()));
        match std::env::args().nth(1).as_deref() {
            Some("axum") => sixphase::tower::serve(address, Router::new().fallback(routed)).await,
            _ => http::serve(address, native).await,
        }
    })?
}
