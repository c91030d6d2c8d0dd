package sixphase

// Converting addresses and descriptors.

import (
	"net"
	"net/netip"
	"strconv"
	"strings"
	"syscall"

	raw "sixphase/internal/generated"
)

// The port of a Unix socket.
const noPort = -1

// splitAddress reads "host:port", where the port may be a service's name, or "unix:path".
func splitAddress(op, address string) (host string, port int32, err error) {
	if path, ok := strings.CutPrefix(address, "unix:"); ok {
		return path, noPort, nil
	}
	host, service, err := net.SplitHostPort(address)
	if err != nil {
		return "", 0, explained(ErrInvalid, op, address, `an address is "host:port" or "unix:path"`)
	}
	number, err := net.LookupPort("tcp", service)
	if err != nil {
		return "", 0, explained(ErrInvalid, op, address, "a port is a number up to 65535, or a service's name")
	}
	return host, int32(number), nil
}

// splitLocalAddress is splitAddress for binding, where no host means every interface.
func splitLocalAddress(op, address string) (host string, port int32, err error) {
	if host, port, err = splitAddress(op, address); err != nil || host != "" || port == noPort {
		return host, port, err
	}
	probe, err := syscall.Socket(syscall.AF_INET6, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return "0.0.0.0", port, nil
	}
	syscall.Close(probe)
	return "::", port, nil
}

// addressOf calls one of the library's address functions. A failure gives an unnamed Unix socket.
func addressOf(get func(host []byte, port *int32) int32) (string, int) {
	host, port := make([]byte, raw.ADDRESS_SIZE), int32(0)
	if get(host, &port) < 0 {
		return "", noPort
	}
	return terminatedText(host), int(port)
}

func joinAddress(host string, port int) string {
	if port == noPort {
		return host
	}
	return net.JoinHostPort(host, strconv.Itoa(port))
}

func addrPort(host string, port int) netip.AddrPort {
	ip, _ := netip.ParseAddr(host)
	return netip.AddrPortFrom(ip.Unmap(), uint16(port))
}

func streamAddr(host string, port int) net.Addr {
	if port == noPort {
		return &net.UnixAddr{Name: host, Net: "unix"}
	}
	return net.TCPAddrFromAddrPort(addrPort(host, port))
}

func packetAddr(host string, port int) net.Addr {
	if port == noPort {
		return &net.UnixAddr{Name: host, Net: "unixgram"}
	}
	return net.UDPAddrFromAddrPort(addrPort(host, port))
}

// withDescriptor lends the descriptor of a file or a socket to call.
func withDescriptor(source syscall.Conn, op string, call func(fd int32) int32) error {
	if source == nil {
		return explained(ErrInvalid, op, "a descriptor", "it is nil")
	}
	conn, err := source.SyscallConn()
	var status int32
	if err == nil {
		err = conn.Control(func(fd uintptr) { status = call(int32(fd)) })
	}
	if err != nil {
		return explained(raw.EBADF, op, "a descriptor", err.Error())
	}
	return failure(status, op, "a descriptor")
}

// createFrom is create for a constructor that duplicates the descriptor of source.
func createFrom[T any](l *Loop, op string, source syscall.Conn, construct func(fd int32, out *pointer) int32, wrap func(pointer) *T) (made *T, err error) {
	if lending := withDescriptor(source, op, func(fd int32) int32 {
		made, err = create(l, op, "a descriptor", func(out *pointer) int32 { return construct(fd, out) }, wrap)
		return raw.OK
	}); lending != nil {
		return nil, lending
	}
	return made, err
}
