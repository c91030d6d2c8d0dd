package sixphase

// An exchange and its goroutine: what both kinds of handler answer through.

import (
	"encoding/binary"
	"errors"
	"net/http"
	"os"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	raw "sixphase/internal/generated"
)

const (
	// A response up to this size is held back, to go whole and with its length.
	holdBytes = 32 << 10
	// Likewise if its length is declared, since then it is surely no open-ended stream.
	holdDeclaredBytes = 128 << 10
	// The most that one call queues in the library, and that it takes for a head.
	maxPartBytes = 256 << 10
	maxHeadBytes = 1 << 30
)

// The versions, as major * 10 + minor.
const http10, http2 = 10, 20

// requestValues is the arguments of "request". They belong to C until the exchange is finished.
type requestValues [raw.REQUEST_FORWARDED_FOR + 1]value

// A message is a head or a trailer, as bridge_send takes it.
type message struct {
	bytes  []byte
	fields uint32
}

func (m *message) reset() {
	m.bytes, m.fields = append(m.bytes[:0], make([]byte, unsafe.Sizeof(messageHead{}))...), 0
}

func (m *message) add(name, value string) {
	// Cut short, an enormous field is still far past the library's limit, and so is refused.
	name, value = name[:min(len(name), maxHeadBytes)], value[:min(len(value), maxHeadBytes)]
	if len(m.bytes) < maxHeadBytes {
		b := binary.NativeEndian.AppendUint32(m.bytes, uint32(len(name)))
		b = binary.NativeEndian.AppendUint32(b, uint32(len(value)))
		m.bytes = append(append(b, name...), value...)
		m.fields++
	}
}

func (m *message) seal(id uint64, status, bodySize int) []byte {
	fieldsSize := len(m.bytes) - int(unsafe.Sizeof(messageHead{}))
	head := messageHead{id, narrow(status), m.fields, uint32(fieldsSize), uint32(bodySize)}
	copy(m.bytes, unsafe.Slice((*byte)(unsafe.Pointer(&head)), unsafe.Sizeof(head)))
	return m.bytes
}

// An exchange is reused, with its goroutine and its buffers, for one request after another.
type exchange struct {
	endpoint *endpoint
	wake     chan struct{}
	// The id while a native handler runs, else 0.
	live atomic.Uint64

	incoming
	exchangeUse

	head, trailer message
	body          []byte
	scratch       []byte
	writeDeadline deadline
}

// exchangeUse is what begins afresh with each request.
type exchangeUse struct {
	status int
	hold   int
	begun  bool
	// Whether it must be streamed even if it could go whole.
	streamed bool
	// What ends the body, if anything.
	file *os.File
	// Why the response can only be aborted.
	err      error
	returned bool
	// Whether the response is for the outbox.
	whole bool
	// Whether the library has finished the exchange, to hand its connection over.
	handedOver bool
	socket     *WebSocket
	reader     *bodyReader
	ctx        *requestContext
	response   *response
}

func (x *exchange) serve() {
	s := x.endpoint.server
	x.exchangeUse = exchangeUse{status: http.StatusOK, hold: holdBytes}
	x.head.reset()
	x.trailer.fields, x.body, x.scratch = 0, x.body[:0], x.scratch[:0]
	if s.WriteTimeout > 0 {
		x.writeDeadline.set(time.Now().Add(s.WriteTimeout))
	} else if x.writeDeadline.at.Load() != 0 {
		x.writeDeadline.set(time.Time{})
	}
	if s.ReadTimeout > 0 && !x.fetchedAll {
		x.bodyReader().deadline.set(time.Now().Add(s.ReadTimeout))
	}
	defer x.finish()
	if s.Native != nil {
		x.live.Store(x.id)
		s.Native(Exchange{x, x.id})
	} else {
		x.serveHTTP()
	}
	x.returned = true
}

// finish is deferred, so it also runs after a panic or runtime.Goexit.
func (x *exchange) finish() {
	e := x.endpoint
	p := recover()
	if p != nil && p != http.ErrAbortHandler {
		e.server.logf("panic serving %s: %v\n%s", x.conn.remote, p, debug.Stack())
	}
	x.live.Store(0)
	if x.response != nil {
		x.response.detach()
	}
	if x.ctx != nil {
		x.ctx.finish()
	}
	if x.reader != nil {
		x.reader.Close()
	}
	if x.socket != nil && !x.returned {
		x.socket.End(1011, "")
	}
	x.reader, x.ctx, x.response, x.socket = nil, nil, nil, nil
	failed := !x.returned || x.check() != nil
	x.whole = !failed && !x.begun && !x.streamed && x.trailer.fields == 0
	if x.whole {
		x.head.seal(x.id, x.status, len(x.body))
	} else if !x.handedOver {
		e.do("", "", func() int32 { return x.endStream(failed) })
		if errors.Is(x.err, ErrHeader) || errors.Is(x.err, ErrRange) || errors.Is(x.err, ErrLimit) {
			e.server.logf("%v", x.err)
		}
	}
	x.dropFile()
	if x.fetched != nil {
		bodyBuffers.Put(x.fetched)
	}
	x.incoming = incoming{}
	if !x.returned && p == nil {
		// runtime.Goexit is ending this goroutine.
		e.mutex.Lock()
		defer e.mutex.Unlock()
		e.settle(x)
	}
}

func (x *exchange) endStream(failed bool) int32 {
	server := x.endpoint.object
	if !failed && x.file != nil {
		status := x.sendFile()
		if x.err = failure(status, "send", "a file"); x.err == nil {
			return status
		}
	} else if !failed {
		status := x.push(nil)
		if status >= 0 {
			if x.trailer.fields == 0 {
				x.trailer.reset()
			}
			status = sendMessage(server, actionEnd, x.trailer.seal(x.id, 0, 0))
		}
		if x.err = failure(status, "send", "a response"); x.err == nil {
			return status
		}
	}
	return raw.HttpAbort(server, x.id)
}

// push passes the head, what was held back, and then data to the library. It needs the claim.
func (x *exchange) push(data []byte) (status int32) {
	server := x.endpoint.object
	if !x.begun {
		x.begun = true
		status = sendMessage(server, actionBegin, x.head.seal(x.id, x.status, 0))
	}
	for _, part := range [...][]byte{x.body, data} {
		if status >= 0 && len(part) > 0 {
			status = raw.HttpWrite(server, x.id, part)
		}
	}
	x.body = x.body[:0]
	return status
}

func (x *exchange) check() error {
	if x.err == nil && x.writeDeadline.passed() {
		x.err = os.ErrDeadlineExceeded
	}
	return x.err
}

func (x *exchange) holds(size int) bool { return len(x.body)+size <= x.hold }

func (x *exchange) write(data []byte) (n int, err error) {
	if x.check() == nil && x.holds(len(data)) {
		x.body = append(x.body, data...)
		return len(data), nil
	}
	for part := range slices.Chunk(data, maxPartBytes) {
		if x.flush(part) != nil {
			break
		}
		n += len(part)
	}
	return n, x.err
}

// flush sends what was held back and then data, and waits while the client is behind.
func (x *exchange) flush(data []byte) error {
	if x.check() != nil {
		return x.err
	}
	e := x.endpoint
	var room chan struct{}
	var outcome error
	x.err = e.do("send", "a response", func() int32 {
		if status := x.push(data); status != raw.FULL {
			return status
		}
		room = make(chan struct{})
		drained := e.claim.callback(func(args []value) { outcome = e.claim.outcome(&args[0]); close(room) })
		return drained.lend(func(user uint64) int32 { return raw.HttpDrain(e.object, x.id, user) })
	})
	if x.err == nil && room != nil {
		if x.err = x.writeDeadline.wait(room); x.err == nil {
			x.err = outcome
		}
	}
	return x.err
}

// inform sends the fields so far as a 1xx response, and forgets them.
func (x *exchange) inform(status int) error {
	defer x.head.reset()
	return x.endpoint.do("send", "an informational response", func() int32 {
		return sendMessage(x.endpoint.object, actionInform, x.head.seal(x.id, status, 0))
	})
}

func (x *exchange) addTrailer(name, value string) {
	if x.trailer.fields == 0 {
		x.trailer.reset()
	}
	x.trailer.add(name, value)
}

// bytesOf lends a string's bytes to a function that neither changes nor keeps them.
func bytesOf(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }
