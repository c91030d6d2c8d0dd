//! TCP, Unix and UDP sockets. A connection is a [`Stream`].

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Deref;
use std::rc::Rc;
use std::time::Duration;

pub use crate::address::{Address, ToAddress};
pub use crate::server::Server;
pub use crate::udp::{UdpOptions, UdpSocket};

use crate::{Result, Stream, current};

/// A server whose connections are streams. Dropping it stops listening, and leaves them open.
///
/// ```
/// use sixphase::{Stream, net::Listener};
///
/// # fn main() -> sixphase::Result<()> { sixphase::block_on(async {
/// let listener = Listener::bind("127.0.0.1:0").await?;
/// let client = Stream::connect(listener.local_addr()?).await?;
/// let connection = listener.accept().await?.unwrap();
/// assert_eq!(connection.peer_addr()?, client.local_addr()?);
/// # Ok(()) })? }
/// ```
#[derive(Debug)]
pub struct Listener {
    server: Server,
    arrivals: Rc<RefCell<VecDeque<Stream>>>,
}

impl Listener {
    /// Makes one that does not listen yet.
    pub fn new() -> Result<Listener> {
        let local = current()?;
        let server = Server::new(make!("make a server", six_server_new(local.as_ptr()))?)?;
        let listener = Listener { server, arrivals: Default::default() };
        let arrivals = Rc::downgrade(&listener.arrivals);
        listener.server.0.follow("connection", move |_, values| {
            let stream: Option<Stream> =
                values[0].as_object().and_then(|object| object.try_into().ok());
            if let Some(arrivals) = arrivals.upgrade() {
                arrivals.borrow_mut().extend(stream);
            }
        })?;
        Ok(listener)
    }

    /// Makes one, and listens on `address`.
    pub async fn bind(address: impl ToAddress) -> Result<Listener> {
        let listener = Listener::new()?;
        listener.listen(address).await?;
        Ok(listener)
    }

    /// Gives the next connection, or `None` once the server has stopped and they have all closed.
    pub async fn accept(&self) -> Result<Option<Stream>> {
        match self.server.0.next(|_| self.arrivals.borrow_mut().pop_front()).await? {
            Some(stream) => Ok(Some(stream)),
            None => self.closed().await.map(|()| None),
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let stopped = self.stop(Duration::MAX).and_then(|()| self.set_ref(false));
        self.server.0.data().outlives_owner.set(stopped.is_ok());
    }
}

impl Deref for Listener {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}
