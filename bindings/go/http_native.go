package sixphase

import (
	"context"
	"iter"
	"net/http"
	"strings"
	"time"
	"unsafe"

	raw "sixphase/internal/generated"
)

// A NativeHandler answers a request without the allocations of an [http.Handler]. It too has a
// goroutine of its own, may block, and gives 500 by panicking. The response ends when it returns.
type NativeHandler func(Exchange)

// An Exchange is a request with its response, for one goroutine at a time.
//
// The bytes that it returns are reused once the handler returns, so copy what is to be kept. From
// then on its methods give zero values or [ErrStale], and never reach another request.
type Exchange struct {
	x  *exchange
	id uint64
}

var errExchangeOver = explained(ErrStale, "use", "an exchange", "its handler has returned")

func (e Exchange) isLive() bool { return e.x != nil && e.x.live.Load() == e.id }

// keep copies bytes of the head, so that no slice ever points to memory that C frees.
func (x *exchange) keep(v *value) []byte {
	if len(x.scratch) > maxPartBytes {
		x.scratch = nil
	}
	start := len(x.scratch)
	x.scratch = append(x.scratch, v.view()...)
	return x.scratch[start:len(x.scratch):len(x.scratch)]
}

func (e Exchange) part(index int) []byte {
	if !e.isLive() {
		return nil
	}
	return e.x.keep(&e.x.values[index])
}

func (e Exchange) number(index int) int64 {
	if !e.isLive() {
		return 0
	}
	return int64(e.x.values[index].bits)
}

// Method returns the method, such as "GET".
func (e Exchange) Method() []byte { return e.part(raw.REQUEST_METHOD) }

// Target returns the target as it was sent.
func (e Exchange) Target() []byte { return e.part(raw.REQUEST_TARGET) }

// Path returns the target's path, still percent-encoded.
func (e Exchange) Path() []byte { return e.part(raw.REQUEST_PATH) }

// DecodedPath returns the path with its %XX escapes decoded. A "%" that starts none is kept.
func (e Exchange) DecodedPath() []byte {
	path := e.Path()
	return path[:raw.HttpDecodePath(path, unsafe.Pointer(unsafe.SliceData(path)))]
}

// Query returns the target's query, without the "?".
func (e Exchange) Query() []byte { return e.part(raw.REQUEST_QUERY) }

// Scheme returns the scheme, such as "http".
func (e Exchange) Scheme() []byte { return e.part(raw.REQUEST_SCHEME) }

// Authority returns the target's host and port, or else the Host field's.
func (e Exchange) Authority() []byte { return e.part(raw.REQUEST_AUTHORITY) }

// Version returns 10 for HTTP/1.0, 11 for HTTP/1.1, and 20 for HTTP/2.
func (e Exchange) Version() int { return int(e.number(raw.REQUEST_VERSION)) }

// BodyLength returns the size of the request's body, or -1 if it is not known ahead.
func (e Exchange) BodyLength() int64 { return e.number(raw.REQUEST_BODY_LENGTH) }

// RemoteAddr returns the peer's "host:port".
func (e Exchange) RemoteAddr() string {
	if !e.isLive() {
		return ""
	}
	return e.x.conn.remote
}

// ForwardedFor returns the client's IP address if one of [Server.TrustedProxies] names it.
func (e Exchange) ForwardedFor() []byte { return e.part(raw.REQUEST_FORWARDED_FOR) }

// Header returns the first value of a field, whose name may be in any case, or nil.
func (e Exchange) Header(name string) []byte {
	if !e.isLive() {
		return nil
	}
	fields := e.x.values[raw.REQUEST_HEADERS].list()
	for i := 0; i < len(fields); i += 2 {
		if int(fields[i].bits) == len(name) && strings.EqualFold(unsafe.String((*byte)(fields[i].data), len(name)), name) {
			return e.x.keep(&fields[i+1])
		}
	}
	return nil
}

// Headers yields each field in order, with its name in lower case.
func (e Exchange) Headers() iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for i := 0; i < int(e.number(raw.REQUEST_HEADERS)); i += 2 {
			fields := e.x.values[raw.REQUEST_HEADERS].list()
			if !yield(e.x.keep(&fields[i]), e.x.keep(&fields[i+1])) {
				return
			}
		}
	}
}

// Context returns a context that ends when the client has gone or the handler returns.
func (e Exchange) Context() context.Context {
	if !e.isLive() {
		over := &requestContext{parent: context.Background()}
		over.finish()
		return over
	}
	if e.x.ctx == nil {
		e.x.ctx = &requestContext{parent: e.x.conn.ctx}
	}
	return e.x.ctx
}

// Body returns all of the request's body that [Exchange.Read] has not taken. Past the server's
// limits the client gets 413 or 503, and the error is [ErrLimit].
func (e Exchange) Body() ([]byte, error) {
	switch {
	case !e.isLive():
		return nil, errExchangeOver
	case e.x.fetchedAll && e.x.reader == nil:
		return e.x.prefetched(), nil
	}
	return e.x.bodyReader().rest()
}

// Read reads the request's body as it arrives, with no limit on its size.
func (e Exchange) Read(p []byte) (int, error) {
	if !e.isLive() {
		return 0, errExchangeOver
	}
	return e.x.bodyReader().Read(p)
}

// Trailer returns a field of the request's trailer, once the body has been read to its end.
func (e Exchange) Trailer(name string) string {
	if !e.isLive() || e.x.reader == nil {
		return ""
	}
	b := e.x.reader
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for i := 0; i < len(b.trailer); i += 2 {
		if strings.EqualFold(b.trailer[i], name) {
			return b.trailer[i+1]
		}
	}
	return ""
}

// SetDeadlines limits the reading of the body and the writing of the response. Zero is no limit.
func (e Exchange) SetDeadlines(read, write time.Time) {
	if e.isLive() {
		e.x.bodyReader().deadline.set(read)
		e.x.writeDeadline.set(write)
	}
}

// SetStatus sets the response's status, from 200 to 999, until its head is sent. It is 200 at first.
func (e Exchange) SetStatus(status int) {
	if e.isLive() {
		e.x.status = status
	}
}

// AddHeader adds a field to the response, until its head is sent. Date and Content-Length are added
// unless given. An invalid field or status is logged, and turns the response into a 500.
func (e Exchange) AddHeader(name, value string) {
	if e.isLive() && !e.x.begun {
		e.x.head.add(name, value)
	}
}

// AddTrailer adds a field that follows the response's body, which is then chunked.
func (e Exchange) AddTrailer(name, value string) {
	if e.isLive() {
		e.x.addTrailer(name, value)
	}
}

// Inform sends the fields added so far as a 1xx response, such as [http.StatusEarlyHints]. The
// final response starts with none.
func (e Exchange) Inform(status int) error {
	if !e.isLive() {
		return errExchangeOver
	}
	return e.x.inform(status)
}

// Write adds to the response's body. Past 32 KiB it sends the head and streams, and then it waits
// while the client is behind.
func (e Exchange) Write(p []byte) (int, error) {
	if !e.isLive() {
		return 0, errExchangeOver
	}
	return e.x.write(p)
}

// WriteString is [Exchange.Write] for a string.
func (e Exchange) WriteString(text string) (int, error) { return e.Write(bytesOf(text)) }

// Flush sends the head and what has been written.
func (e Exchange) Flush() error {
	if !e.isLive() {
		return errExchangeOver
	}
	return e.x.flush(nil)
}

// Abort fails the response: the client gets 500, or sees that a response which has begun is cut.
func (e Exchange) Abort() {
	if e.isLive() && e.x.err == nil {
		e.x.err = http.ErrAbortHandler
	}
}
