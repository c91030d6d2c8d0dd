//! Byte streams: sockets, pipes, files and codecs.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_io::{AsyncRead, AsyncWrite};

use crate::ffi::{self, Counted};
use crate::net::{Address, ToAddress};
use crate::observed::Observed;
use crate::promise::{OnDrop, completion};
use crate::{Code, Error, ListenerId, Object, Result, current, sys};

/// The most that is read ahead, and the most that one `poll_write` takes.
const HIGH_WATER: usize = 64 << 10;

/// How long a dropped stream may take to send what it had accepted.
const LINGER: Duration = Duration::from_secs(60);

#[derive(Default)]
struct State {
    input: RefCell<VecDeque<u8>>,
    reader: Cell<Option<ListenerId>>,
    paused: Cell<bool>,
    connected: Cell<bool>,
    ended: Cell<bool>,
    full: Cell<bool>,
    ending: Cell<bool>,
    finished: Cell<bool>,
    detached: Cell<bool>,
}

/// A stream of bytes with back-pressure and half-close.
///
/// It and `&Stream` implement [`AsyncRead`] and [`AsyncWrite`], whose `close` is
/// [`end`](Self::end). Dropping it closes it once what it accepted is sent, or after 60 seconds.
///
/// ```
/// # fn main() -> sixphase::Result<()> { sixphase::block_on(async {
/// let (left, right) = sixphase::Stream::pair()?;
/// left.send(b"ping").await?;
/// left.end().await?;
/// assert_eq!(right.recv().await?.unwrap(), b"ping");
/// assert_eq!(right.recv().await?, None);
/// # Ok(()) })? }
/// ```
///
/// It stays on its loop's thread:
///
/// ```compile_fail,E0277
/// let (left, _) = sixphase::Stream::pair().unwrap();
/// std::thread::spawn(move || drop(left));
/// ```
pub struct Stream(Observed<State>);
object!(Stream, 0);

impl Stream {
    pub(crate) fn new(raw: Counted) -> Result<Stream> {
        let stream = Stream(Observed::new(raw)?);
        stream.0.follow("end", |state, _| state.ended.set(true))?;
        stream.0.follow("drain", |state, _| state.full.set(false))?;
        stream.0.follow("finish", |state, _| state.finished.set(true))?;
        Ok(stream)
    }

    /// Connects to a TCP address, whose host may be a name, or to a Unix socket.
    pub async fn connect(address: impl ToAddress) -> Result<Stream> {
        let (local, address) = (current()?, address.to_address()?);
        let (event_loop, (host, port)) = (local.as_ptr(), address.to_parts()?);
        let raw = match port {
            -1 => make!("connect to", address, six_connect_unix(event_loop, host.as_ptr())),
            _ => make!("connect to", address, six_connect(event_loop, host.as_ptr(), port)),
        };
        Stream::connecting(raw?).await
    }

    /// Takes charge of a stream, and waits for its "connect".
    pub(crate) async fn connecting(raw: Counted) -> Result<Stream> {
        let stream = Stream::new(raw)?;
        stream.0.follow("connect", |state, _| state.connected.set(true))?;
        stream.0.until(|state| state.connected.get().then_some(())).await?;
        Ok(stream)
    }

    /// Makes two streams joined in memory.
    pub fn pair() -> Result<(Stream, Stream)> {
        let (local, mut first) = (current()?, std::ptr::null_mut());
        let second = make!("make streams", six_stream_pair(local.as_ptr(), &mut first))?;
        // SAFETY: the call has succeeded, and handed this reference over too.
        let first = unsafe { Counted::adopt(first) };
        Ok((Stream::new(first)?, Stream::new(second)?))
    }

    /// Makes a stream of a duplicate of a socket, a pipe or a terminal, which becomes non-blocking.
    pub fn open(fd: impl AsFd) -> Result<Stream> {
        let (local, fd) = (current()?, fd.as_fd().as_raw_fd());
        Stream::new(make!("open descriptor", fd, six_stream_open(local.as_ptr(), fd))?)
    }

    /// Gives the next bytes, or `None` once the peer has stopped sending.
    pub async fn recv(&self) -> Result<Option<Vec<u8>>> {
        poll_fn(|context| self.poll_input(context)).await?;
        Ok(Some(self.0.data().input.take().into()).filter(|bytes: &Vec<u8>| !bytes.is_empty()))
    }

    /// Is ready when there is input, or there will be none.
    fn poll_input(&self, context: &mut Context) -> Poll<Result<()>> {
        let state = self.0.data();
        let has_news = |state: &State| state.ended.get() || !state.input.borrow().is_empty();
        if !has_news(state) && self.is_open() {
            if state.reader.get().is_none() {
                let object = Object::clone(self);
                state.reader.set(Some(self.0.follow("data", move |state, values| {
                    let mut input = state.input.borrow_mut();
                    input.extend(values[0].bytes());
                    if input.len() >= HIGH_WATER {
                        state.paused.set(true);
                        raw!(six_stream_pause(object.as_ptr()));
                    }
                })?));
            }
            if state.paused.get() {
                self.resume()?;
            }
        }
        self.0.poll_until(context, |state| has_news(state).then_some(()))
    }

    /// Queues all of `bytes`, waiting whenever 64 KiB are queued already.
    pub async fn send(&self, bytes: impl AsRef<[u8]>) -> Result<()> {
        for part in bytes.as_ref().chunks(HIGH_WATER) {
            poll_fn(|context| self.poll_room(context)).await?;
            self.queue(part)?;
        }
        Ok(())
    }

    /// Queues `bytes` without waiting. `false` means: wait for "drain" before queueing more.
    pub fn queue(&self, bytes: impl AsRef<[u8]>) -> Result<bool> {
        let bytes = bytes.as_ref();
        let sent =
            call!("write", six_stream_write(self.as_ptr(), bytes.as_ptr().cast(), bytes.len()));
        let full = self.0.explain(sent)? == sys::SIX_FULL;
        self.0.data().full.set(full);
        Ok(!full)
    }

    fn poll_room(&self, context: &mut Context) -> Poll<Result<()>> {
        // No "drain" follows an end, and the write itself refuses then.
        let has_room = |state: &State| (!state.full.get() || state.ending.get()) && self.is_open();
        self.0.poll_until(context, |state| has_room(state).then_some(()))
    }

    fn poll_drained(&self, context: &mut Context) -> Poll<Result<()>> {
        if self.0.data().ending.get() {
            return self.poll_end(context);
        }
        raw!(six_stream_flush(self.as_ptr()));
        if self.queued() > 0 {
            call!("flush", six_stream_want_drain(self.as_ptr()))?;
        }
        self.0.poll_until(context, |_| (self.is_open() && self.queued() == 0).then_some(()))
    }

    /// Waits until nothing is queued. It is also [`AsyncWrite`]'s `flush`.
    pub async fn drain(&self) -> Result<()> {
        poll_fn(|context| self.poll_drained(context)).await
    }

    fn poll_end(&self, context: &mut Context) -> Poll<Result<()>> {
        if !self.0.data().ending.replace(true) {
            raw!(six_stream_end(self.as_ptr()));
        }
        self.0.poll_until(context, |state| state.finished.get().then_some(()))
    }

    /// Ends the writing side, and waits until all is sent. Reading can go on.
    pub async fn end(&self) -> Result<()> {
        poll_fn(|context| self.poll_end(context)).await
    }

    /// Waits until it has closed, and gives its failure.
    pub async fn closed(&self) -> Result<()> {
        self.0.closed().await
    }

    /// Stops "data" events, which in time makes the peer wait. The next read resumes them.
    pub fn pause(&self) -> Result<()> {
        self.0.data().paused.set(true);
        call!("pause", six_stream_pause(self.as_ptr())).map(drop)
    }

    /// Starts or restarts "data" events. Bytes that nobody listens to are dropped.
    pub fn resume(&self) -> Result<()> {
        self.0.data().paused.set(false);
        call!("resume", six_stream_resume(self.as_ptr())).map(drop)
    }

    /// Returns how many bytes wait to be sent.
    pub fn queued(&self) -> usize {
        raw!(six_stream_queued(self.as_ptr())).max(0) as usize
    }

    /// Gives a duplicate of its descriptor, for socket options. That keeps the socket open too.
    pub fn duplicate_fd(&self) -> Result<OwnedFd> {
        let fd = call!("get the descriptor", six_stream_fd(self.as_ptr()))?;
        // SAFETY: the stream is open.
        unsafe { ffi::duplicate(fd) }
    }

    /// Returns this end's address.
    pub fn local_addr(&self) -> Result<Address> {
        Address::read(|host, size, port| {
            raw!(six_stream_address(self.as_ptr(), sys::SIX_LOCAL, host, size, port))
        })
    }

    /// Returns the peer's address.
    pub fn peer_addr(&self) -> Result<Address> {
        Address::read(|host, size, port| {
            raw!(six_stream_address(self.as_ptr(), sys::SIX_REMOTE, host, size, port))
        })
    }

    /// Lets it live on until it closes by itself, for its listeners or a server to use.
    pub fn detach(self) {
        self.0.data().detached.set(true);
    }

    /// Makes `bytes` the first that are read from a stream that something else has used.
    pub(crate) fn put_back(&self, bytes: &[u8]) {
        self.0.data().input.borrow_mut().extend(bytes);
        self.0.data().paused.set(true);
    }

    /// Stops reading ahead, and hands over what was.
    pub(crate) fn take_input(&self) -> Result<Vec<u8>> {
        if let Some(reader) = self.0.data().reader.take().filter(|_| self.is_open()) {
            self.remove_listener(reader)?;
            self.pause()?;
        }
        Ok(self.0.data().input.take().into())
    }

    /// Writes all that this reads to `destination` inside the core, ends that, and counts the bytes.
    ///
    /// If either fails, the other is closed with the same error.
    pub async fn pipe_to(&self, destination: &Stream) -> Result<u64> {
        self.pipe(destination, 0).await
    }

    /// As [`pipe_to`](Self::pipe_to), but leaves `destination` open for more.
    pub async fn copy_to(&self, destination: &Stream) -> Result<u64> {
        self.pipe(destination, sys::SIX_PIPE_KEEP_OPEN as u32).await
    }

    async fn pipe(&self, destination: &Stream, flags: u32) -> Result<u64> {
        let early = self.take_input()?;
        if !early.is_empty() {
            destination.queue(&early)?;
        }
        if self.0.data().ended.get() {
            if flags == 0 {
                destination.end().await?;
            }
            return Ok(early.len() as u64);
        }
        let (from, to, mut pipe) = (self.as_ptr(), destination.as_ptr(), None);
        let done = completion(
            |values| Ok(values[1].integer() as u64),
            |done, user, release| {
                pipe = Some(make!("pipe", six_pipe_new(from, to, flags, done, user, release))?);
                Ok(sys::SIX_OK)
            },
        );
        let done = destination.0.explain(self.0.explain(done))?;
        let pipe = pipe.map(Object::new);
        let _stop = OnDrop(|| {
            pipe.iter().for_each(Object::close);
            self.0.data().paused.set(true);
        });
        let count = done.await?;
        destination.0.data().ending.set(flags == 0);
        Ok(count + early.len() as u64)
    }

    /// Closes it when its queue is sent. It is never ended here: that would vouch for the whole.
    fn linger(&self) -> Result<()> {
        let (local, object) = (current()?, Object::clone(self));
        let lingering = local.0.lingering.clone();
        let timer = local.set_timeout(LINGER, move || {
            drop(lingering);
            object.close();
        })?;
        for event in ["drain", "finish", "close"] {
            let (object, timer) = (Object::clone(self), timer.clone());
            self.hear(event, move |_| {
                timer.cancel();
                object.close();
                Ok(())
            })?;
        }
        raw!(six_stream_want_drain(self.as_ptr()));
        Ok(())
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        _ = self.take_input();
        if self.0.data().detached.get() {
            if self.0.data().paused.get() && self.listener_count("data") > 0 {
                _ = self.resume();
            }
            return;
        }
        raw!(six_stream_flush(self.as_ptr()));
        if self.queued() == 0 || self.linger().is_err() {
            Object::close(self);
        }
    }
}

impl TryFrom<Object> for Stream {
    type Error = Error;

    /// Takes charge of a stream that an event has carried.
    fn try_from(object: Object) -> Result<Stream> {
        match object.kind() {
            "stream" => Stream::new(object.counted()),
            kind => Err(Error::build(Code::EINVAL, "make a stream of a", kind, None)),
        }
    }
}

macro_rules! io_traits {
    ($($type:ty),*) => {$(
        impl AsyncRead for $type {
            fn poll_read(
                self: Pin<&mut Self>,
                context: &mut Context,
                buffer: &mut [u8],
            ) -> Poll<io::Result<usize>> {
                if !buffer.is_empty() {
                    ready!(self.poll_input(context))?;
                }
                Poll::Ready(self.0.data().input.borrow_mut().read(buffer))
            }
        }

        impl AsyncWrite for $type {
            fn poll_write(
                self: Pin<&mut Self>,
                context: &mut Context,
                bytes: &[u8],
            ) -> Poll<io::Result<usize>> {
                ready!(self.poll_room(context))?;
                let size = bytes.len().min(HIGH_WATER);
                self.queue(&bytes[..size])?;
                Poll::Ready(Ok(size))
            }

            fn poll_flush(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
                self.poll_drained(context).map_err(io::Error::from)
            }

            fn poll_close(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
                self.poll_end(context).map_err(io::Error::from)
            }
        }
    )*};
}
io_traits!(Stream, &Stream);
