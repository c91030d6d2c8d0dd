//! WebSocket handlers that are written for hyper, as axum's are.
//!
//! They ask the request for hyper's `OnUpgrade`, which only hyper can make. So a handshake's
//! connection is taken over, and hyper reads that one request again.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use ::http::header::CONNECTION;
use ::http::{Extensions, HeaderValue, StatusCode};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};

use super::{Body, HttpService};
use crate::http::Request;
use crate::{BoxError, Code, Error, Result, Stream};

const BUFFER: usize = 16 << 10;

fn head_of(request: &Request) -> Vec<u8> {
    let mut head = [request.method().as_bytes(), b" ", request.target(), b" HTTP/1.1\r\n"].concat();
    for field in request.headers() {
        head.extend([field.name(), b": ", field.value(), b"\r\n"].concat());
    }
    head.extend(b"\r\n");
    head
}

pub(super) async fn serve<S: HttpService>(
    service: S,
    native: Request,
    extensions: Extensions,
) -> Result<()> {
    let (head, first) = (head_of(&native), Cell::new(Some((service, extensions))));
    let stream = native.take_over()?;
    let service = service_fn(|request: ::http::Request<hyper::body::Incoming>| {
        let first = first.take();
        async move {
            let (mut service, extensions) = first.ok_or("a second request follows a handshake")?;
            let mut request = request.map(|_| Body::empty());
            request.extensions_mut().extend(extensions);
            poll_fn(|context| service.poll_ready(context)).await.map_err(Into::into)?;
            let mut response = service.call(request).await.map_err(Into::into)?;
            if response.status() != StatusCode::SWITCHING_PROTOCOLS {
                response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            }
            Ok::<_, BoxError>(response)
        }
    });
    // The handler's end must be Send, so it is a pipe in memory.
    let (near, far) = tokio::io::duplex(BUFFER);
    let connection = http1::Builder::new().serve_connection(TokioIo::new(far), service);
    let mut connection = pin!(Some(connection.with_upgrades()));
    let (mut carried, mut failure) = (pin!(carry(&stream, head, near)), None);
    poll_fn(|context| {
        if let Some(Poll::Ready(result)) =
            connection.as_mut().as_pin_mut().map(|it| it.poll(context))
        {
            failure = result.err().filter(hyper::Error::is_user);
            connection.set(None);
        }
        carried.as_mut().poll(context)
    })
    .await;
    let describe = |error: hyper::Error| match std::error::Error::source(&error) {
        Some(cause) => Error::new(Code::ECALLBACK, &cause.to_string()),
        None => Error::wrap(error.into()),
    };
    failure.map(describe).map_or(Ok(()), Err)
}

/// Carries bytes both ways, until the handler has dropped its end or the connection has failed.
async fn carry(stream: &Stream, head: Vec<u8>, near: DuplexStream) {
    let (mut reader, mut writer) = tokio::io::split(near);
    let mut inward = pin!(Some(async {
        let mut next = Some(head);
        while let Some(bytes) = next {
            next = match writer.write_all(&bytes).await {
                Ok(()) => stream.recv().await.ok().flatten(),
                Err(_) => None,
            };
        }
        _ = writer.shutdown().await;
    }));
    let mut outward = pin!(async {
        let mut buffer = Vec::with_capacity(BUFFER);
        while let Ok(1..) = reader.read_buf(&mut buffer).await {
            if stream.send(&buffer).await.is_err() {
                break;
            }
            buffer.clear();
        }
    });
    let mut closed = pin!(stream.closed());
    poll_fn(|context| {
        if inward.as_mut().as_pin_mut().is_some_and(|inward| inward.poll(context).is_ready()) {
            inward.set(None);
        }
        match outward.as_mut().poll(context) {
            Poll::Pending => closed.as_mut().poll(context).map(drop),
            ended => ended,
        }
    })
    .await;
}
