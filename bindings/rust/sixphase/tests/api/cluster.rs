//! A primary in Rust, with the examples as its workers.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures_util::future::join;
use sixphase::cluster::{self, Cluster, Level, Member, State};
use sixphase::net::Address;
use sixphase::process::{Command, Stdio};
use sixphase::signal::{SIGKILL, SIGTERM};
use sixphase::{BoxError, Code, Message, Stream};

use crate::support::*;

async fn start(name: &str, slots: usize) -> Result<(Cluster, Address), BoxError> {
    let cluster = Cluster::new(Command::new(example(name)).env("PORT", "0"))?;
    let address = Rc::new(RefCell::new(None));
    let seen = address.clone();
    cluster.on_listening(move |_, address| drop(seen.replace(Some(address))))?;
    cluster.scale(slots)?;
    cluster.started().await?;
    Ok((cluster, address.take().unwrap()))
}

#[test]
fn unchanged_servers_reload_without_losing_a_request() {
    for (name, path, text) in
        [("hello", "/", "Hello, World!"), ("axum", "/greet/you", "Hello, you!")]
    {
        run(async {
            let ((cluster, address), exits) = (start(name, 2).await?, Trace::default());
            let (seen, reloaded) = (exits.clone(), Cell::new(false));
            cluster.on_exit(move |_, status| seen.add(status.success()))?;
            let idle = Stream::connect(&address).await?;
            let again = async || -> Outcome {
                idle.send(format!("GET {path} HTTP/1.1\r\nHost: h\r\n\r\n")).await?;
                assert!(idle.recv().await?.unwrap().ends_with(text.as_bytes()));
                Ok(())
            };
            again().await?;
            let load = async {
                while !reloaded.get() {
                    assert_eq!(get(&address, path).await.unwrap(), text);
                }
            };
            let reload = async {
                cluster.reload().await.unwrap();
                until(|| exits.text() == "true true").await;
                reloaded.set(true);
            };
            join(load, reload).await;
            again().await?;
            let workers = cluster.workers()?;
            assert_eq!(workers.iter().map(|worker| worker.id()).collect::<Vec<_>>(), [3, 4]);
            assert_eq!((workers[0].state(), workers[0].stats().restarts), (State::Ready, 1));
            drop(idle);
            cluster.stop().await?;
            assert_eq!(exits.text(), "true true true true");
            Ok(())
        });
    }
}

#[test]
fn messages_and_broadcasts_reach_both_sides() {
    run(async {
        let ((cluster, _), trace) = (start("worker", 1).await?, Trace::default());
        let (messages, broadcasts) = (trace.clone(), trace.clone());
        cluster.on_message(move |worker, message| {
            messages.add(format!("{}:{message:?}", worker.id()))
        })?;
        cluster.on_broadcast(move |worker, name, message| {
            assert_eq!(message, Message::from(worker.pid()));
            broadcasts.add(name);
        })?;
        let worker = cluster.workers()?.remove(0);
        worker.send(1)?;
        cluster.broadcast("all", Message::Null)?;
        worker.send("shout")?;
        until(|| trace.text().contains("hello")).await;
        assert!(trace.text().starts_with(r#"1:Integer(1) 1:List([Text("all"), Null]) hello"#));
        get(&cluster.monitor(":0").await?, "/ready").await?;
        worker.withdraw(false)?;
        until(|| worker.state() == State::Exited).await;
        assert_eq!(cluster.size(), 0);
        Ok(cluster.stop().await?)
    });
}

#[test]
fn a_handler_that_asks_late_learns_that_its_worker_is_stopping() {
    run(async {
        let ((cluster, address), trace) = (start("worker", 1).await?, Trace::default());
        let (seen, client) = (trace.clone(), Stream::connect(&address).await?);
        cluster.on_message(move |_, _| seen.add("echo"))?;
        let head = "Host: h\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\n";
        client.send(format!("POST /until-stopping HTTP/1.1\r\n{head}")).await?;
        client.recv().await?;
        let worker = cluster.workers()?.remove(0);
        worker.withdraw(false)?;
        worker.send(1)?;
        until(|| trace.text() == "echo").await;
        client.send("x").await?;
        assert!(client.recv().await?.ok_or("it was cut")?.starts_with(b"HTTP/1.1 200"));
        Ok(cluster.stop().await?)
    });
}

#[test]
fn a_broken_program_fails_the_start_or_the_reload() {
    run(async {
        let cluster = Cluster::new(&Command::new("false"))?;
        cluster.scale(2)?;
        assert_eq!(code(cluster.started().await), Code::EWORKER);

        let ((cluster, address), trace) = (start("hello", 1).await?, Trace::default());
        let seen = trace.clone();
        cluster.on_log(move |level, _| seen.add(level > Level::Info))?;
        cluster.set_command(&Command::new("false"))?;
        assert_eq!(code(cluster.reload().await), Code::EWORKER);
        assert_eq!(get(&address, "/").await?, "Hello, World!");
        cluster.workers()?[0].kill(SIGKILL)?;
        until(|| trace.text().contains("true")).await;
        assert_eq!((cluster::worker_id(), code(Member::get())), (None, Code::ENOTCONN));
        Ok(())
    });
}

#[test]
fn the_cluster_example_starts_and_stops_cleanly() {
    run(async {
        let child =
            Command::new(example("cluster")).env("PORT", "0").stdout(Stdio::Pipe).spawn()?;
        let (output, mut log) = (child.stdout.as_ref().unwrap(), String::new());
        while log.matches("ready").count() < 2 {
            log += &String::from_utf8(output.recv().await?.ok_or(log.clone())?)?;
        }
        child.kill(SIGTERM)?;
        assert!(child.wait().await?.success());
        Ok(())
    });
}
