//! TLS contexts, streams and servers.

use std::process::Command;

use futures_util::future::try_join;
use sixphase::net::Listener;
use sixphase::tls::{Context, Version};
use sixphase::{Code, Stream, http};

use crate::support::*;

/// Gives one text with a key and a certificate, which is also its own authority.
fn certificate(name: &str) -> String {
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -out - \
                   -addext subjectAltName=IP:127.0.0.1,DNS:a.test -subj";
    let mut command = Command::new("openssl");
    let output = command.args(request.split_whitespace()).arg(format!("/CN={name}")).output();
    String::from_utf8(output.unwrap().stdout).unwrap()
}

fn trusting(pem: &str) -> sixphase::Result<Context> {
    let client = Context::client()?;
    client.trust(pem)?;
    Ok(client)
}

#[test]
fn a_listener_hands_out_only_streams_whose_handshake_has_succeeded() {
    run(async {
        let (pem, data) = (certificate("server"), pattern(1_000_000));
        let (server, client) = (Context::server(&pem, &pem)?, trusting(&pem)?);
        server.set_protocols(&["b", "a"])?;
        client.set_protocols(&["a", "b"])?;
        client.set_max_version(Version::Tls12)?;
        let listener = Listener::bind(":0").await?;
        listener.use_tls(&server)?;
        assert_eq!(code(Context::client()?.connect(listener.local_addr()?).await), Code::EAUTH);
        let calling = client.connect(listener.local_addr()?).await?;
        let served = listener.accept().await?.unwrap();
        let session = served.tls().unwrap();
        assert_eq!((session.version, session.protocol.as_deref()), (Version::Tls12, Some("b")));
        let sending = async {
            calling.send(&data).await?;
            Ok(calling.end().await?)
        };
        assert!(try_join(sending, read_to_end(&served)).await?.1 == data);
        Ok(())
    });
}

#[test]
fn a_failed_reload_names_the_file_and_keeps_the_old_certificate() {
    run(async {
        let (folder, old, new) = (Folder::new(), certificate("old"), certificate("new"));
        let path = folder.0.join("site.pem");
        std::fs::write(&path, &old)?;
        let (server, client) = (Context::server(&path, &path)?, trusting(&(old + &new))?);
        for (contents, subject) in [("text", "CN=old"), (&new, "CN=new")] {
            std::fs::write(&path, contents)?;
            let culprit = server.reload().err().map(|error| error.subject());
            assert_eq!(culprit.as_deref(), path.to_str().filter(|_| subject == "CN=old"));
            let (left, right) = Stream::pair()?;
            assert_eq!(left.tls(), None);
            let both = try_join(server.accept(left), client.connect_over(right, "a.test")).await?;
            assert_eq!(both.1.tls().unwrap().peer_subject.unwrap(), subject);
        }
        Ok(())
    });
}

#[test]
fn a_request_knows_its_scheme_and_its_client() {
    run(async {
        let (pem, mine, trace) = (certificate("server"), certificate("me"), Trace::default());
        let (context, client) = (Context::server(&pem, &pem)?, trusting(&pem)?);
        context.trust(&mine)?;
        client.add_certificate(&mine, &mine, None)?;
        let seen = trace.clone();
        let server = http::Server::new(move |request| {
            seen.add(request.scheme());
            seen.add(request.tls().unwrap().peer_subject.unwrap());
            async {}
        })?;
        server.use_tls(&context)?;
        let stream = client.connect(server.listen(":0").await?).await?;
        stream.send("GET / HTTP/1.0\r\n\r\n").await?;
        assert!(read_to_end(&stream).await?.starts_with(b"HTTP/1."));
        assert_eq!(trace.text(), "https CN=me");
        Ok(())
    });
}
