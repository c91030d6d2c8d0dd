//! Streams, listeners, datagrams and descriptors.

use std::io::{ErrorKind, Write};
use std::os::unix::net::UnixStream;

use futures_util::future::{join, try_join};
use futures_util::io::{BufReader, copy};
use futures_util::{AsyncBufReadExt, AsyncWriteExt, FutureExt};
use sixphase::net::{Address, Listener, UdpSocket};
use sixphase::{Code, Stream, Watcher, spawn_local, time};

use crate::support::*;

async fn connected() -> sixphase::Result<(Listener, Stream, Stream)> {
    let listener = Listener::bind(":0").await?;
    let client = Stream::connect(listener.local_addr()?).await?;
    let served = listener.accept().await?.unwrap();
    Ok((listener, client, served))
}

#[test]
fn the_io_traits_echo_megabytes_with_a_half_close() {
    run(async {
        let ((_listener, client, served), data) = (connected().await?, pattern(3_000_000));
        spawn_local(async move {
            copy(&served, &mut &served).await?;
            AsyncWriteExt::close(&mut &served).await
        });
        let sending = async {
            (&client).write_all(&data).await?;
            (&client).flush().await?;
            AsyncWriteExt::close(&mut &client).await
        };
        assert!(try_join(sending, read_to_end(&client)).await?.1 == data);
        Ok(client.closed().await?)
    });
}

#[test]
fn a_writer_waits_for_a_reader_that_has_stopped() {
    run(async {
        let (_listener, client, served) = connected().await?;
        client.send("x").await?;
        served.recv().await?;
        let (block, mut sent) = (vec![0; 1 << 16], 0);
        while time::timeout(MOMENT * 100, client.send(&block)).await.is_ok() {
            sent += block.len();
            assert!(sent < 64 << 20);
        }
        assert!(client.queued() <= 2 << 16);
        let (ended, received) = join(client.end(), read_to_end(&served)).await;
        assert_eq!(received?.len(), sent);
        Ok(ended?)
    });
}

#[test]
fn a_dropped_stream_still_sends_what_it_accepted() {
    run(async {
        let ((_listener, client, served), data) = (connected().await?, pattern(8_000_000));
        assert!(!client.queue(&data)?);
        drop(client);
        assert!(read_to_end(&served).await? == data);
        Ok(())
    });
}

#[test]
fn block_on_waits_for_a_dropped_stream() -> Outcome {
    let (ours, mut theirs) = UnixStream::pair()?;
    let reader = std::thread::spawn(move || std::io::copy(&mut theirs, &mut std::io::sink()));
    sixphase::block_on(async { Stream::open(ours)?.queue(vec![0; 4 << 20]) })??;
    assert_eq!(reader.join().unwrap()?, 4 << 20);
    Ok(())
}

#[test]
fn a_connection_outlives_its_listener() {
    run(async {
        let (listener, client, served) = connected().await?;
        let server = sixphase::Object::clone(&listener);
        drop(listener);
        time::yield_now().await?;
        client.send("still").await?;
        assert_eq!(served.recv().await?.unwrap(), b"still");
        drop(served);
        until(|| !server.is_open()).await;
        Ok(())
    });
}

#[test]
fn a_reset_is_an_error_and_never_an_end() {
    run(async {
        let (_listener, client, served) = connected().await?;
        client.send("unread").await?;
        Watcher::new(served.duplicate_fd()?)?.readable().await?;
        drop(served);
        assert_eq!(read_to_end(&client).await.unwrap_err().kind(), ErrorKind::ConnectionReset);
        assert_eq!(code(client.send("x").await), Code::ECONNRESET);
        Ok(())
    });
}

#[test]
fn failures_name_the_address() {
    run(async {
        let listener = Listener::bind(":0").await?;
        let address = listener.local_addr()?;
        let error = Listener::bind(&address).await.unwrap_err();
        assert_eq!(error.to_string(), format!("cannot listen on {address}: address in use"));
        let folder = Folder::new();
        let error = Stream::connect(folder.0.join("none")).await.unwrap_err();
        assert_eq!((error.kind(), error.operation()), (ErrorKind::NotFound, "connect to".into()));
        for text in ["8000", "::1:80", "[::1:80", "host:65536", "host:"] {
            assert_eq!(code(text.parse::<Address>()), Code::EINVAL);
        }
        for text in ["[::1]:80", "host:0", "unix:/run/a:1"] {
            assert_eq!(text.parse::<Address>()?.to_string(), text);
        }
        Ok(())
    });
}

#[test]
fn a_stopped_listener_ends_when_its_connections_have() {
    run(async {
        let folder = Folder::new();
        let (path, listener) = (folder.0.join("socket"), Listener::new()?);
        assert_eq!(listener.listen(&path).await?, Address::Unix(path.clone()));
        let client = Stream::connect(&path).await?;
        let served = listener.accept().await?.unwrap();
        listener.stop(NEVER)?;
        client.send("one\ntwo\n").await?;
        let mut line = String::new();
        BufReader::new(&served).read_line(&mut line).await?;
        assert_eq!((&*line, listener.connections()), ("one\n", 1));
        assert!(listener.accept().now_or_never().is_none());
        drop(served);
        assert!(listener.accept().await?.is_none());
        Ok(())
    });
}

#[test]
fn a_pipe_takes_over_what_was_read_ahead() {
    run(async {
        let ((feed, source), (destination, drain)) = (Stream::pair()?, Stream::pair()?);
        feed.send("head:body").await?;
        futures_util::AsyncReadExt::read_exact(&mut &source, &mut [0; 5]).await?;
        feed.send(", more").await?;
        let (count, (ended, all)) =
            join(source.pipe_to(&destination), join(feed.end(), read_to_end(&drain))).await;
        assert_eq!((count?, &*all?), (10, &b"body, more"[..]));
        Ok(ended?)
    });
}

#[test]
fn a_stream_can_be_read_again_after_a_dropped_pipe() {
    run(async {
        let ((feed, source), (destination, _drain)) = (Stream::pair()?, Stream::pair()?);
        assert!(source.copy_to(&destination).now_or_never().is_none());
        feed.send("kept").await?;
        assert_eq!(source.recv().await?.unwrap(), b"kept");
        Ok(())
    });
}

#[test]
fn datagrams_carry_their_sender() {
    run(async {
        let (first, second) = (UdpSocket::bind(":0")?, UdpSocket::bind(":0")?);
        first.connect(second.local_addr()?)?;
        first.set_ttl(5)?;
        assert_eq!(code(first.set_ttl(0)), Code::ERANGE);
        for number in 0..100 {
            first.send([number]).await?;
        }
        assert_eq!(second.recv_from().await?, (vec![0], first.local_addr()?));
        time::sleep(MOMENT).await?;
        for number in 1..100 {
            assert_eq!(second.recv_from().await?.0, [number]);
        }
        second.send_to("", first.local_addr()?).await?;
        assert_eq!(first.recv_from().await?, (vec![], first.peer_addr()?));
        assert_eq!(code(first.send(vec![0; 70_000]).await), Code::EMSGSIZE);
        assert_eq!(code(first.join_multicast("239.1.2.3", Some("none0"))), Code::ENODEV);
        Ok(())
    });
}

#[test]
fn a_foreign_descriptor_can_be_watched_or_opened() {
    run(async {
        let (ours, mut theirs) = UnixStream::pair()?;
        let watcher = Watcher::new(&ours)?;
        watcher.writable().await?;
        assert_eq!(code(time::timeout(MOMENT, watcher.readable()).await), Code::ETIMEDOUT);
        theirs.write_all(b"x")?;
        watcher.readable().await?;
        assert_eq!(Stream::open(ours)?.recv().await?.unwrap(), b"x");
        Ok(())
    });
}
