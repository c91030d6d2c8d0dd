package sixphase

import (
	"context"
	"net"
	"strconv"
	"syscall"
	"time"

	raw "sixphase/internal/generated"
)

// Receiving pauses while this many datagrams are unread.
const readAheadDatagrams = 64

// A UDP is a datagram socket, and a [net.PacketConn]. Its hosts are IP addresses, never names.
//
// It emits "message" (data []byte, host string, port int), "drain", "error" and "close". Receiving
// starts with the first ReadFrom or "message" listener; use one or the other.
type UDP struct {
	Handle
	readDeadline, writeDeadline time.Time
	unread                      []datagram
	reading, paused, full       bool
}

type datagram struct {
	data []byte
	from net.Addr
}

var _ net.PacketConn = (*UDP)(nil)

// UDPOptions are the settings of a [UDP]. Zero is the default.
type UDPOptions struct {
	ReuseAddress    bool // Share the address, as receivers of one multicast group do.
	ReusePort       bool // Share it so that the kernel spreads the senders.
	IPv6Only        bool // Without it, "[::]" takes IPv4 too.
	Broadcast       bool // Allow sending to a broadcast address.
	NoMulticastLoop bool // Keep its multicasts from this host.
	TTL             int  // Hops, up to 255.
	MulticastTTL    int  // Hops, up to 255: 1. A negative number is 0.
	ReceiveBuffer   int  // Bytes in the kernel.
	SendBuffer      int
}

func (l *Loop) newUDP(object pointer) *UDP {
	u := new(UDP)
	l.adopt(&u.Handle, u, object)
	u.listen("drain", func([]value) { u.full = false; u.notify() })
	return u
}

// ListenUDP makes a socket that is bound to "host:port".
func (l *Loop) ListenUDP(address string, o UDPOptions) (*UDP, error) {
	host, port, err := splitLocalAddress("bind to", address)
	if err != nil {
		return nil, err
	}
	flags := flag(o.ReuseAddress, raw.UDP_REUSE_ADDRESS) | flag(o.ReusePort, raw.UDP_REUSE_PORT) |
		flag(o.IPv6Only, raw.UDP_IPV6_ONLY)
	u, err := create(l, "bind to", address, func(out *pointer) int32 {
		return raw.UdpNew(l.object, host, port, flags, out)
	}, l.newUDP)
	if err != nil {
		return nil, err
	}
	err = u.with("set", func() error {
		return apply(u.object, raw.UdpSet, []setting{
			{"Broadcast", raw.UDP_BROADCAST, int64(flag(o.Broadcast, 1))},
			{"NoMulticastLoop", raw.UDP_MULTICAST_LOOP, -int64(flag(o.NoMulticastLoop, 1))},
			{"TTL", raw.UDP_TTL, int64(o.TTL)},
			{"MulticastTTL", raw.UDP_MULTICAST_TTL, int64(o.MulticastTTL)},
			{"ReceiveBuffer", raw.UDP_RECEIVE_BUFFER, int64(o.ReceiveBuffer)},
			{"SendBuffer", raw.UDP_SEND_BUFFER, int64(o.SendBuffer)},
		})
	})
	if err != nil {
		u.Close()
		return nil, err
	}
	return u, nil
}

// OpenUDP makes one from a duplicate of a datagram socket, which may be a Unix one.
func (l *Loop) OpenUDP(socket syscall.Conn) (*UDP, error) {
	return createFrom(l, "open", socket, func(fd int32, out *pointer) int32 {
		return raw.UdpOpen(l.object, fd, out)
	}, l.newUDP)
}

func splitPacketAddr(addr net.Addr) (host string, port int32) {
	switch addr := addr.(type) {
	case nil:
		return raw.Null, 0
	case *net.UnixAddr:
		return addr.Name, noPort
	}
	host, service, _ := net.SplitHostPort(addr.String())
	number, _ := strconv.Atoi(service)
	return host, narrow(number)
}

// Connect sets the only peer that it receives from, and that a nil address sends to.
func (u *UDP) Connect(peer net.Addr) error {
	host, port := splitPacketAddr(peer)
	return u.do("connect to", "a peer", func() int32 { return raw.UdpConnect(u.object, host, port) })
}

func (u *UDP) onMessage(args []value) {
	u.unread = append(u.unread, datagram{args[0].bytes(), packetAddr(args[1].text(), args[2].integer())})
	if len(u.unread) >= readAheadDatagrams {
		u.paused = true
		raw.UdpPause(u.object)
	}
	u.notify()
}

// ReadFrom waits for a datagram, and drops what of it does not fit in p.
func (u *UDP) ReadFrom(p []byte) (n int, from net.Addr, err error) {
	err = u.until(context.Background(), &u.readDeadline, "receive", func() (err error) {
		if !u.reading {
			u.reading = true
			u.listen("message", u.onMessage)
		}
		if raw.ObjectIsOpen(u.object) == 0 {
			return u.whyClosed("receive")
		}
		if len(u.unread) > 0 {
			next := pop(&u.unread)
			n, from = copy(p, next.data), next.from
			return nil
		}
		if u.paused {
			u.paused = false
			raw.UdpResume(u.object)
		}
		if err, u.failure = u.failure, nil; err != nil {
			return err
		}
		return errNotYet
	})
	return n, from, err
}

// WriteTo sends a datagram, first waiting while the kernel has no room. In a callback it queues the
// datagram instead.
func (u *UDP) WriteTo(p []byte, to net.Addr) (int, error) {
	host, port := splitPacketAddr(to)
	mayWait := u.claim != nil && !u.claim.inside()
	err := u.until(context.Background(), &u.writeDeadline, "send", func() error {
		if u.full && mayWait {
			return errNotYet
		}
		status := raw.UdpSend(u.object, p, host, port)
		u.full = u.full || status == raw.FULL
		return failure(status, "send", "a datagram")
	})
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

// Pause stops "message" events. The kernel drops what does not fit in its buffer meanwhile.
func (u *UDP) Pause() error {
	return u.do("pause", "a socket", func() int32 { return raw.UdpPause(u.object) })
}

// Resume starts or restarts "message" events.
func (u *UDP) Resume() error {
	return u.do("resume", "a socket", func() int32 { return raw.UdpResume(u.object) })
}

// Queued returns how many bytes of datagrams wait to be sent.
func (u *UDP) Queued() int { return ask(&u.Events, func() int64 { return raw.UdpQueued(u.object) }) }

func (u *UDP) address(side int32) net.Addr {
	return packetAddr(addressOf(func(host []byte, port *int32) int32 {
		if u.do("", "", func() int32 { return raw.UdpAddress(u.object, side, host, port) }) != nil {
			return raw.ENOTCONN
		}
		return raw.OK
	}))
}

// LocalAddr returns its own address.
func (u *UDP) LocalAddr() net.Addr { return u.address(raw.LOCAL) }

// RemoteAddr returns the address that it is connected to, or an empty one.
func (u *UDP) RemoteAddr() net.Addr { return u.address(raw.REMOTE) }

// SetDeadline sets both deadlines, as [net.PacketConn] describes.
func (u *UDP) SetDeadline(t time.Time) error {
	return u.setDeadlines(t, &u.readDeadline, &u.writeDeadline)
}

// SetReadDeadline limits present and later reads.
func (u *UDP) SetReadDeadline(t time.Time) error { return u.setDeadlines(t, &u.readDeadline) }

// SetWriteDeadline limits present and later writes.
func (u *UDP) SetWriteDeadline(t time.Time) error { return u.setDeadlines(t, &u.writeDeadline) }

// JoinGroup joins a multicast group on an interface such as "eth0", or with "" the system's choice.
func (u *UDP) JoinGroup(group, interfaceName string) error {
	return u.do("join", group, func() int32 {
		return raw.UdpSetMembership(u.object, group, orNull(interfaceName), true)
	})
}

// LeaveGroup undoes [UDP.JoinGroup].
func (u *UDP) LeaveGroup(group, interfaceName string) error {
	return u.do("leave", group, func() int32 {
		return raw.UdpSetMembership(u.object, group, orNull(interfaceName), false)
	})
}

// SetMulticastInterface sets the interface that multicasts leave by.
func (u *UDP) SetMulticastInterface(name string) error {
	return u.do("send by", name, func() int32 { return raw.UdpSetMulticastInterface(u.object, orNull(name)) })
}
