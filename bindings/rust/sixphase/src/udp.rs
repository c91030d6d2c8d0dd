//! Datagram sockets.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::os::fd::{AsFd, AsRawFd};

use crate::ffi::{self, Counted, c_string, or_null};
use crate::net::{Address, ToAddress};
use crate::observed::Observed;
use crate::{Object, Result, current, sys};

/// With this many datagrams unread, the rest wait in the kernel.
const READ_AHEAD: usize = 64;

/// How [`UdpSocket::bind_with`] binds.
#[derive(Clone, Copy, Debug, Default)]
pub struct UdpOptions {
    /// Share the address, as receivers of one multicast group do.
    pub reuse_address: bool,
    /// Share it so that the kernel spreads the senders.
    pub reuse_port: bool,
    /// Without it, "::" takes IPv4 too.
    pub ipv6_only: bool,
}

#[derive(Default)]
struct State {
    inbox: RefCell<VecDeque<(Vec<u8>, Address)>>,
    followed: Cell<bool>,
    full: Cell<bool>,
}

/// A datagram socket. Its hosts are IP addresses, never names.
pub struct UdpSocket(Observed<State>);
owner!(UdpSocket, 0);

impl UdpSocket {
    /// Makes a socket that is bound to `address`.
    pub fn bind(address: impl ToAddress) -> Result<UdpSocket> {
        UdpSocket::bind_with(address, UdpOptions::default())
    }

    /// Likewise, with options.
    pub fn bind_with(address: impl ToAddress, options: UdpOptions) -> Result<UdpSocket> {
        let (local, address) = (current()?, address.to_address()?);
        let (host, port) = address.to_parts()?;
        let flags = ffi::flags(&[
            (options.reuse_address, sys::SIX_UDP_REUSE_ADDRESS),
            (options.reuse_port, sys::SIX_UDP_REUSE_PORT),
            (options.ipv6_only, sys::SIX_UDP_IPV6_ONLY),
        ]);
        UdpSocket::new(make!(
            "bind",
            address,
            six_udp_new(local.as_ptr(), host.as_ptr(), port, flags)
        )?)
    }

    /// Makes one from a duplicate of a datagram socket, which becomes non-blocking.
    pub fn open(socket: impl AsFd) -> Result<UdpSocket> {
        let (local, fd) = (current()?, socket.as_fd().as_raw_fd());
        UdpSocket::new(make!("open descriptor", fd, six_udp_open(local.as_ptr(), fd))?)
    }

    fn new(raw: Counted) -> Result<UdpSocket> {
        let socket = UdpSocket(Observed::new(raw)?);
        socket.0.follow("drain", |state, _| state.full.set(false))?;
        Ok(socket)
    }

    /// Sets the only peer that it receives from, and that [`send`](Self::send) sends to.
    pub fn connect(&self, address: impl ToAddress) -> Result<()> {
        let address = address.to_address()?;
        let (host, port) = address.to_parts()?;
        call!("connect to", address, six_udp_connect(self.as_ptr(), host.as_ptr(), port)).map(drop)
    }

    /// Sends one datagram, and waits if the kernel has no room for it.
    pub async fn send_to(&self, bytes: impl AsRef<[u8]>, address: impl ToAddress) -> Result<()> {
        let address = address.to_address()?;
        let ((host, port), bytes) = (address.to_parts()?, bytes.as_ref());
        let (udp, data, size) = (self.as_ptr(), bytes.as_ptr().cast(), bytes.len());
        self.sent(call!("send to", address, six_udp_send(udp, data, size, host.as_ptr(), port))?)
            .await
    }

    /// Likewise, to the connected peer.
    pub async fn send(&self, bytes: impl AsRef<[u8]>) -> Result<()> {
        let bytes = bytes.as_ref();
        let (udp, data, size) = (self.as_ptr(), bytes.as_ptr().cast(), bytes.len());
        self.sent(call!("send", six_udp_send(udp, data, size, std::ptr::null(), 0))?).await
    }

    async fn sent(&self, status: i32) -> Result<()> {
        self.0.data().full.set(status == sys::SIX_FULL);
        self.0.until(|state| (!state.full.get()).then_some(())).await
    }

    /// Gives the next datagram and its sender. It fails once for an earlier datagram that was refused.
    pub async fn recv_from(&self) -> Result<(Vec<u8>, Address)> {
        if !self.0.data().followed.replace(true) {
            let socket = Object::clone(self);
            self.0.follow("message", move |state, values| {
                let sender = Address::from_parts(values[1].bytes(), values[2].integer());
                let mut inbox = state.inbox.borrow_mut();
                inbox.push_back((values[0].bytes().into(), sender));
                if inbox.len() >= READ_AHEAD {
                    raw!(six_udp_pause(socket.as_ptr()));
                }
            })?;
        }
        let next = self.0.until(|state| {
            let next = state.inbox.borrow_mut().pop_front().map(Ok);
            next.or_else(|| {
                raw!(six_udp_resume(self.as_ptr()));
                self.0.take_error().err().map(Err)
            })
        });
        next.await?
    }

    /// Returns how many bytes of datagrams wait to be sent.
    pub fn queued(&self) -> usize {
        raw!(six_udp_queued(self.as_ptr())).max(0) as usize
    }

    /// Returns its own address.
    pub fn local_addr(&self) -> Result<Address> {
        Address::read(|host, size, port| {
            raw!(six_udp_address(self.as_ptr(), sys::SIX_LOCAL, host, size, port))
        })
    }

    /// Returns the connected peer's address.
    pub fn peer_addr(&self) -> Result<Address> {
        Address::read(|host, size, port| {
            raw!(six_udp_address(self.as_ptr(), sys::SIX_REMOTE, host, size, port))
        })
    }

    fn set(&self, name: &str, setting: i32, value: u64) -> Result<()> {
        call!("set", name, six_udp_set(self.as_ptr(), setting, value)).map(drop)
    }

    settings! {
        /// Whether it may send to a broadcast address: false.
        set_broadcast(bool) = SIX_UDP_BROADCAST;
        /// Hops, from 1 to 255: the system's.
        set_ttl(u8) = SIX_UDP_TTL;
        /// Hops of a multicast: 1.
        set_multicast_ttl(u8) = SIX_UDP_MULTICAST_TTL;
        /// Whether this host gets its own multicasts: true.
        set_multicast_loop(bool) = SIX_UDP_MULTICAST_LOOP;
        /// Bytes that the kernel keeps for reading: the system's.
        set_receive_buffer(usize) = SIX_UDP_RECEIVE_BUFFER;
        /// Bytes that the kernel keeps for sending: the system's.
        set_send_buffer(usize) = SIX_UDP_SEND_BUFFER;
    }

    /// Joins a multicast group, on an interface such as "eth0" or else the system's choice.
    pub fn join_multicast(&self, group: &str, interface: Option<&str>) -> Result<()> {
        self.set_membership("join", group, interface, true)
    }

    /// Leaves such a group.
    pub fn leave_multicast(&self, group: &str, interface: Option<&str>) -> Result<()> {
        self.set_membership("leave", group, interface, false)
    }

    fn set_membership(
        &self,
        verb: &str,
        group: &str,
        on: Option<&str>,
        member: bool,
    ) -> Result<()> {
        let (udp, name, on) = (self.as_ptr(), c_string(group)?, on.map(c_string).transpose()?);
        call!(verb, group, six_udp_set_membership(udp, name.as_ptr(), or_null(&on), member))
            .map(drop)
    }

    /// Sets the interface that multicasts leave by.
    pub fn set_multicast_interface(&self, interface: Option<&str>) -> Result<()> {
        let (udp, name) = (self.as_ptr(), interface.map(c_string).transpose()?);
        let subject = interface.unwrap_or_default();
        call!("use interface", subject, six_udp_set_multicast_interface(udp, or_null(&name)))
            .map(drop)
    }
}
