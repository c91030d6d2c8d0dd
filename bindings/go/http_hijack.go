package sixphase

// Taking a connection away from HTTP.

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/http"
	"syscall"
	"unsafe"

	raw "sixphase/internal/generated"
)

// handOver makes a call that finishes the exchange while its handler runs on.
func (x *exchange) handOver(op, subject string, call func() int32) error {
	if x.handedOver {
		return http.ErrHijacked
	}
	values := x.values.clone()
	return x.endpoint.do(op, subject, func() int32 {
		status := call()
		if status >= 0 || status == raw.EPROTO || status == raw.ECONNRESET {
			x.values, x.handedOver, x.err = values, true, http.ErrHijacked
		}
		return status
	})
}

// clone copies the head out of C's memory.
func (v *requestValues) clone() *requestValues {
	return (*requestValues)(each(v[:], cloneValue))
}

func cloneValue(v *value) value {
	clone := value{kind: v.kind, bits: v.bits}
	switch v.kind {
	case raw.BYTES, raw.TEXT:
		clone.data = unsafe.Pointer(unsafe.SliceData(v.bytes()))
	case raw.LIST:
		clone.data = unsafe.Pointer(unsafe.SliceData(each(v.list(), cloneValue)))
	}
	return clone
}

func (x *exchange) hijack() (s *Stream, err error) {
	e := x.endpoint
	err = x.handOver("hijack", "a connection", func() int32 {
		var stream, unread pointer
		status := raw.HttpTakeOver(e.object, x.id, &stream, &unread)
		if status >= 0 {
			s = e.loop.newStream(stream)
			s.unread = takeBuffer(unread)
		}
		return status
	})
	return s, err
}

// Hijack takes the connection away from HTTP/1, without sending anything. The stream is the caller's
// to close, and [Server.Shutdown] waits for that.
//
// It fails with [ErrState] if the response has been flushed, the request's body has not all come, or
// other requests are in flight.
func (e Exchange) Hijack() (*Stream, error) {
	if !e.isLive() {
		return nil, errExchangeOver
	}
	return e.x.hijack()
}

func (w *response) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	if w.x == nil {
		return nil, nil, errHandlerOver
	}
	s, err := w.x.hijack()
	if errors.Is(err, syscall.ENOTSUP) {
		return nil, nil, fmt.Errorf("%w: %w", err, http.ErrNotSupported)
	}
	if err != nil {
		return nil, nil, err
	}
	if w.wroteHeader {
		// As in net/http, what the handler has written goes first. A failure shows on the stream.
		s.Write(append(w.x.head.text(w.x.status), w.x.body...))
	}
	return s, bufio.NewReadWriter(bufio.NewReader(s), bufio.NewWriter(s)), nil
}

// text returns the message as a head of HTTP/1.1.
func (m *message) text(status int) []byte {
	text := fmt.Appendf(nil, "HTTP/1.1 %d %s\r\n", status, raw.HttpReason(int32(status)))
	for rest := m.bytes[unsafe.Sizeof(messageHead{}):]; len(rest) > 0; {
		name, value := binary.NativeEndian.Uint32(rest), binary.NativeEndian.Uint32(rest[4:])
		rest = rest[8:]
		text = fmt.Appendf(text, "%s: %s\r\n", rest[:name], rest[name:name+value])
		rest = rest[name+value:]
	}
	return append(text, "\r\n"...)
}
