//! The pool, crypto, zlib and DNS.

use std::net::{IpAddr, Ipv4Addr};
use std::panic::resume_unwind;
use std::sync::mpsc;
use std::time::Duration;

use futures_util::future::join;
use sixphase::crypto::{self, Hasher, Scrypt};
use sixphase::dns::{self, Family, RecordData, RecordType, Resolver};
use sixphase::net::UdpSocket;
use sixphase::pool::{self, Lane, Pool};
use sixphase::zlib::{self, Format};
use sixphase::{Code, current, spawn_local};

use crate::support::*;

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn dropping_a_job_cancels_it() {
    run(async {
        let shared = Pool::new()?;
        shared.set_size(1)?;
        assert_eq!(code(shared.set_size(0)), Code::ERANGE);
        current()?.set_pool(&shared)?;
        assert_eq!(current()?.pool()?.size(), 1);
        let (sender, receiver) = mpsc::channel();
        let other = sender.clone();
        let running = spawn_local(pool::run_cancellable(move |job| {
            sender.send("started").unwrap();
            while !job.is_cancelled() {
                std::thread::sleep(MOMENT);
            }
            sender.send("stopped").unwrap();
        }));
        until(|| receiver.try_recv() == Ok("started")).await;
        let queued = spawn_local(pool::run(move || other.send("ran").unwrap()));
        until(|| shared.metrics(Lane::User).queued == 1).await;
        queued.abort();
        running.abort();
        assert_eq!(pool::run(move || receiver.iter().collect::<Vec<_>>()).await?, ["stopped"]);
        Ok(())
    });
}

#[test]
fn a_jobs_panic_reaches_its_task() {
    run(async {
        let task = spawn_local(pool::run(|| resume_unwind(Box::new("boom"))));
        assert_eq!(task.await.unwrap_err().to_string(), "panicked: boom");
        Ok(())
    });
}

/// The values are from RFC 4231, RFC 6070, RFC 7914 and RFC 5869.
#[test]
fn keys_and_digests_match_the_standards() {
    run(async {
        let mac = crypto::hmac("sha256", b"Jefe", "what do ya want for nothing?").await?;
        assert_eq!(hex(&mac[..8]), "5bdcc146bf60754e");
        let mut hasher = Hasher::hmac("sha256", b"Jefe")?;
        hasher.update("what do ya want ")?;
        std::io::copy(&mut &b"for nothing?"[..], &mut hasher)?;
        assert!(
            crypto::constant_time_equal(&hasher.digest()?, &mac)
                && !crypto::constant_time_equal(&mac[1..], &mac)
        );
        assert_eq!(Hasher::new("md5")?.digest()?, crypto::hash("md5", "").await?);
        let key = crypto::pbkdf2("sha1", b"password", b"salt", 2, 8).await?;
        assert_eq!(hex(&key), "ea6c014dc72d6f8c");
        let costs = Scrypt { cost: 16, block_size: 1, ..Scrypt::default() };
        assert_eq!(hex(&crypto::scrypt(b"", b"", costs, 8).await?), "77d6576238657b20");
        let (salt, info): (Vec<_>, Vec<_>) = ((0..13).collect(), (0xf0..0xfa).collect());
        let key = crypto::hkdf("sha256", &[0x0b; 22], &salt, &info, 8).await?;
        assert_eq!(hex(&key), "3cb25f25faacd57a");
        assert_eq!(code(crypto::hash("none", "").await), Code::ENOTSUP);
        Ok(())
    });
}

#[test]
fn only_the_same_inputs_decrypt() {
    run(async {
        let (cipher, key, nonce) = ("aes-256-gcm", crypto::random_bytes(32).await?, [1; 12]);
        let sealed = crypto::encrypt(cipher, &key, &nonce, b"header", "secret").await?;
        assert_eq!(sealed.len(), 6 + 16);
        assert_eq!(crypto::decrypt(cipher, &key, &nonce, b"header", &*sealed).await?, "secret");
        assert_eq!(
            code(crypto::decrypt(cipher, &key, &nonce, b"other", sealed).await),
            Code::EAUTH
        );
        Ok(())
    });
}

#[test]
fn compression_round_trips_within_its_limit() {
    run(async {
        let data = pattern(50_000);
        for format in [Format::Gzip, Format::Deflate, Format::Raw] {
            let packed = zlib::compress(format, 9, data.clone()).await?;
            assert!(zlib::decompress(format, 50_000, &*packed).await? == data);
            assert_eq!(code(zlib::decompress(format, 49_999, &*packed).await), Code::ELIMIT);
            assert_eq!(
                code(zlib::decompress(format, 50_000, &packed[..99]).await),
                Code::ETRUNCATED
            );
        }
        assert_eq!(code(zlib::compress(Format::Raw, u32::MAX, "").await), Code::ERANGE);
        let packer = zlib::compress_stream(Format::Raw, 6)?;
        let unpacker = zlib::decompress_stream(Format::Raw, 100)?;
        packer.send("early").await?;
        zlib::flush(&packer)?;
        unpacker.send(packer.recv().await?.unwrap()).await?;
        assert_eq!(unpacker.recv().await?.unwrap(), b"early");
        Ok(())
    });
}

/// Answers one query with one record of the type asked for.
async fn answer(server: &UdpSocket, data: &[u8]) -> sixphase::Result<()> {
    let (query, client) = server.recv_from().await?;
    let end = 12 + query[12..].iter().position(|&byte| byte == 0).unwrap() + 5;
    let head = [query[0], query[1], 0x81, 0x80, 0, 1, 0, 1, 0, 0, 0, 0];
    let rest = [0, 0, 0, 60, 0, data.len() as u8];
    let parts = [&head, &query[12..end], &[0xc0, 12], &query[end - 4..end], &rest, data];
    server.send_to(parts.concat(), client).await
}

#[test]
fn every_type_of_record_is_read() {
    run(async {
        let (server, resolver) = (UdpSocket::bind(":0")?, Resolver::new()?);
        resolver.set_servers(&[server.local_addr()?.socket_addr().unwrap()])?;
        resolver.set_timeout(NEVER)?;
        let name = || "a.test".to_owned();
        let srv = RecordData::Srv { priority: 1, weight: 2, port: 3, target: name() };
        let cases: [(_, &[u8], _); 8] = [
            (RecordType::A, &[127, 0, 0, 1], RecordData::A(Ipv4Addr::LOCALHOST)),
            (RecordType::Aaaa, &1u128.to_be_bytes(), RecordData::Aaaa(1.into())),
            (RecordType::Cname, b"\x01a\x04test\0", RecordData::Cname(name())),
            (RecordType::Ns, b"\x01a\x04test\0", RecordData::Ns(name())),
            (RecordType::Ptr, b"\x01a\x04test\0", RecordData::Ptr(name())),
            (
                RecordType::Mx,
                b"\0\x05\x01a\x04test\0",
                RecordData::Mx { priority: 5, exchange: name() },
            ),
            (RecordType::Srv, b"\0\x01\0\x02\0\x03\x01a\x04test\0", srv),
            (
                RecordType::Txt,
                b"\x01x\x02y\xff",
                RecordData::Txt(vec![b"x".into(), b"y\xff".into()]),
            ),
        ];
        for (kind, wire, data) in cases {
            let (records, sent) =
                join(resolver.resolve("name.test", kind), answer(&server, wire)).await;
            sent?;
            assert_eq!(records?, [dns::Record { data, ttl: Duration::from_secs(60) }]);
        }
        assert_eq!(dns::lookup("127.0.0.1", Family::V4).await?, [IpAddr::V4(Ipv4Addr::LOCALHOST)]);
        Ok(())
    });
}
