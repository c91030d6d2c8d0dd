//! A primary and two workers in one program, on 127.0.0.1:$PORT. SIGHUP reloads, SIGTERM drains.

use sixphase::cluster::{self, Cluster, Member};
use sixphase::http::{self, Request};
use sixphase::process::Command;

async fn primary() -> sixphase::Result<()> {
    let cluster = Cluster::new(&Command::this_program())?;
    cluster.on_log(|_, line| println!("{line}"))?;
    cluster.set_main(true)?;
    cluster.scale(2)?;
    cluster.closed().await
}

async fn worker(id: u32) -> sixphase::Result<()> {
    let member = Member::get()?;
    Member::get()?.on_broadcast(move |_, _| member.send("Rust").map(drop))?;
    let port = std::env::var("PORT").unwrap_or("8000".into());
    let hello = move |request: Request| async move {
        request.respond(200, &[], format!("Hello from worker {id}"))
    };
    http::serve(format!("127.0.0.1:{port}"), hello).await
}

fn main() -> sixphase::Result<()> {
    match cluster::worker_id() {
        Some(id) => sixphase::block_on(worker(id))?,
        None => sixphase::block_on(primary())?,
    }
}
