package sixphase

// A request's body and its context, which other goroutines may use, also after the handler is over.

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	raw "sixphase/internal/generated"
)

type bodyReader struct {
	endpoint *endpoint
	id       uint64
	deadline deadline
	// Gets the trailer, on the goroutine that reads the end. It may be nil.
	request *http.Request

	mutex sync.Mutex
	// From bodyBuffers, or nil.
	buffer  *[]byte
	unread  []byte
	landing landing
	// What follows unread, if that is known.
	err     error
	trailer []string
	// Closed when the read in progress completes. Nil without one.
	pending chan struct{}
}

func (x *exchange) bodyReader() *bodyReader {
	if x.reader == nil {
		// Close lets go of the exchange's buffer before that is used again.
		x.reader = &bodyReader{endpoint: x.endpoint, id: x.id, unread: x.prefetched()}
		if x.fetchedAll {
			x.reader.err = io.EOF
		}
	}
	return x.reader
}

func (b *bodyReader) Read(p []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	n := 0
	for n == 0 && len(b.unread) == 0 && b.err == nil && len(p) > 0 {
		lent := b.landing.lend(p)
		err := b.fill(false)
		if lent {
			n = b.landing.takeBack()
		}
		if n == 0 && err != nil {
			return 0, err
		}
	}
	if n == 0 {
		n = copy(p, b.unread)
		b.unread = b.unread[n:]
	}
	if len(b.unread) > 0 {
		return n, nil
	}
	if b.err == io.EOF && b.request != nil {
		b.deliverTrailer()
	}
	return n, b.err
}

// rest collects all that is unread, within the server's limits.
func (b *bodyReader) rest() ([]byte, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for b.err == nil {
		if err := b.fill(true); err != nil {
			return nil, err
		}
	}
	if b.err != io.EOF {
		return nil, b.err
	}
	return b.unread, nil
}

// fill waits for one read, without the mutex.
func (b *bodyReader) fill(all bool) error {
	if b.deadline.passed() {
		return os.ErrDeadlineExceeded
	}
	pending, first := b.pending, b.pending == nil
	if first {
		pending = make(chan struct{})
		b.pending = pending
	}
	b.mutex.Unlock()
	defer b.mutex.Lock()
	if first {
		b.startRead(all)
	}
	return b.deadline.wait(pending)
}

func (b *bodyReader) startRead(all bool) {
	e, read := b.endpoint, raw.HttpRead
	if all {
		read = raw.HttpReadAll
	}
	err := e.do("read", "the request's body", func() int32 {
		return e.claim.callback(func(args []value) {
			err := e.claim.outcome(&args[0])
			if err == nil && args[2].bits == 0 {
				err = io.EOF
			}
			b.complete(args[1].view(), each(args[3].list(), (*value).text), err)
		}).lend(func(user uint64) int32 { return read(e.object, b.id, user) })
	})
	if err != nil {
		b.complete(nil, nil, err)
	}
}

func (b *bodyReader) complete(data []byte, trailer []string, err error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if errors.Is(err, syscall.ECONNRESET) {
		// As in net/http.
		err = io.ErrUnexpectedEOF
	}
	if b.err == nil {
		if b.buffer == nil {
			b.buffer = bodyBuffers.Get().(*[]byte)
		}
		*b.buffer = append(append((*b.buffer)[:0], b.unread...), b.landing.put(data)...)
		b.unread, b.trailer, b.err = *b.buffer, trailer, err
	}
	close(b.pending)
	b.pending = nil
}

func (b *bodyReader) deliverTrailer() {
	for field := range slices.Chunk(b.trailer, 2) {
		if b.request.Trailer == nil {
			b.request.Trailer = http.Header{}
		}
		b.request.Trailer.Add(field[0], field[1])
	}
	b.trailer = nil
}

// Close leaves the rest of the body for the server to drop.
func (b *bodyReader) Close() error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.buffer != nil && cap(*b.buffer) <= maxKeptBytes {
		bodyBuffers.Put(b.buffer)
	}
	b.buffer, b.unread, b.err = nil, nil, http.ErrBodyReadAfterClose
	return nil
}

// A deadline is a time that may change while goroutines wait for it.
type deadline struct {
	// Nanoseconds since epoch, or 0 for none.
	at     atomic.Int64
	mutex  sync.Mutex
	change chan struct{}
}

var epoch = time.Now()

func (d *deadline) set(t time.Time) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if t.IsZero() {
		d.at.Store(0)
	} else {
		d.at.Store(int64(max(t.Sub(epoch), 1)))
	}
	if d.change != nil {
		close(d.change)
		d.change = nil
	}
}

func (d *deadline) passed() bool {
	at := d.at.Load()
	return at != 0 && time.Since(epoch) >= time.Duration(at)
}

func (d *deadline) wait(ready <-chan struct{}) error {
	for !d.passed() {
		d.mutex.Lock()
		if d.change == nil {
			d.change = make(chan struct{})
		}
		change, at := d.change, time.Duration(d.at.Load())
		d.mutex.Unlock()
		var due <-chan time.Time
		if at != 0 {
			due = time.After(at - time.Since(epoch))
		}
		select {
		case <-ready:
			return nil
		case <-change:
		case <-due:
		}
	}
	return os.ErrDeadlineExceeded
}

// A requestContext ends when the client has gone or the handler has returned. Most handlers never
// ask, so what can be cancelled is made only when one does.
type requestContext struct {
	parent context.Context
	state  atomic.Pointer[cancellable]
}

type cancellable struct {
	context.Context
	cancel context.CancelFunc
}

// finishedUnasked is the state of a context that ended before anybody asked.
var finishedUnasked = new(cancellable)

func (c *requestContext) real() context.Context {
	for {
		old := c.state.Load()
		if old != nil && old != finishedUnasked {
			return old.Context
		}
		ctx, cancel := context.WithCancel(c.parent)
		if old == finishedUnasked {
			cancel()
		}
		if !c.state.CompareAndSwap(old, &cancellable{ctx, cancel}) {
			cancel()
		}
	}
}

func (c *requestContext) finish() {
	if !c.state.CompareAndSwap(nil, finishedUnasked) {
		c.state.Load().cancel()
	}
}

func (c *requestContext) Deadline() (time.Time, bool) { return c.parent.Deadline() }
func (c *requestContext) Done() <-chan struct{}       { return c.real().Done() }
func (c *requestContext) Err() error                  { return c.real().Err() }

func (c *requestContext) Value(key any) any {
	if c.state.Load() == nil {
		return c.parent.Value(key)
	}
	return c.real().Value(key)
}
