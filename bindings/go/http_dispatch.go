package sixphase

// Requests cross to handlers' goroutines in batches, and replies cross back.
//
// A goroutine takes one request after another, which keeps its stack and buffers in the cache.
// While any are left, one more goroutine is always runnable. So a handler that blocks delays nobody,
// and a core that is free joins in.

import (
	"runtime"
	"slices"
	"sync"
	"time"
	"unsafe"

	raw "sixphase/internal/generated"
)

const (
	// An idle goroutine ends once it is this long unneeded.
	idleGoroutineLife = 5 * time.Second
	// A buffer that has grown past this is not kept.
	maxKeptBytes = 1 << 20
	// A request body up to this size is fetched together with its head.
	prefetchBytes = 64 << 10
	// The runtime takes its only processor from a call into C that lasts about as long as twice this
	// many requests, at the cost of several switches between threads.
	shortBatch = 6
)

// An incoming is a request on its way to a handler.
type incoming struct {
	id     uint64
	values *requestValues
	conn   *connection
	// The start of the body, from bodyBuffers, or nil.
	fetched    *[]byte
	fetchedAll bool
}

var bodyBuffers = sync.Pool{New: func() any { return new([]byte) }}

// A dispatcher is what an endpoint's handlers share with the loop.
type dispatcher struct {
	mutex sync.Mutex
	// Those from next on wait for a goroutine.
	queue []incoming
	next  int
	// Whether a goroutine has been woken and has not looked at the queue yet.
	summoned bool
	idle     []*exchange
	// How many at the bottom of idle have been there since the last sweep.
	unneeded int
	// Requests that wait or are being handled.
	busy int
	// Whole responses, as bridge_respond_all takes them.
	outbox []byte
	over   bool

	// When the last batch came, as the time since began. It is under the claim.
	began      time.Time
	dispatched time.Duration

	// Scratch space under the claim.
	arrived []incoming
	sending []byte
	slice   *cSlice
}

// cSlice mirrors six_slice.
type cSlice struct {
	data *byte
	size uint64
}

// dispatch queues the requests of the last turn, and reports whether it had any.
func (e *endpoint) dispatch() bool {
	defer clear(e.departed)
	arrivals := e.batch.take()
	if len(arrivals) == 0 {
		return false
	}
	// Large batches wake other processors less often, and keep up when turns are far apart.
	now := time.Since(e.began)
	e.batch.limit(int(flag(now-e.dispatched < time.Millisecond && runtime.GOMAXPROCS(0) == 1, shortBatch)))
	e.dispatched = now
	for _, a := range arrivals {
		r := incoming{id: a.values[raw.REQUEST_EXCHANGE].bits, values: a.values, conn: e.gone}
		if c := lookup(a.connection); c != nil {
			r.conn = c.owner.(*connection)
		} else if conn := e.departed[a.connection]; conn != nil {
			r.conn = conn
		}
		if r.values[raw.REQUEST_VERSION].bits >= http2 {
			r.conn = e.watchStream(r.id, r.conn)
		}
		e.prefetch(&r)
		e.arrived = append(e.arrived, r)
	}
	e.mutex.Lock()
	e.busy += len(e.arrived)
	if e.next > len(e.queue)/2 {
		e.queue, e.next = slices.Delete(e.queue, 0, e.next), 0
	}
	e.queue = append(e.queue, e.arrived...)
	e.summon()
	e.mutex.Unlock()
	clear(e.arrived)
	e.arrived = e.arrived[:0]
	return true
}

// prefetch takes a small body along with its head, which spares its handler a wait for the loop.
func (e *endpoint) prefetch(r *incoming) {
	length := int64(r.values[raw.REQUEST_BODY_LENGTH].bits)
	r.fetchedAll = length == 0
	if limit := e.server.MaxBodyBytes; length <= 0 || length > prefetchBytes || (limit != 0 && length > limit) {
		return
	}
	for field := range slices.Chunk(r.values[raw.REQUEST_HEADERS].list(), 2) {
		// Reading would tell the client to go on, which is for the handler to decide.
		if string(field[0].view()) == "expect" {
			return
		}
	}
	if more := raw.HttpTryRead(e.object, r.id, unsafe.Pointer(e.slice)); more >= 0 {
		r.fetched, r.fetchedAll = bodyBuffers.Get().(*[]byte), more == 0
		*r.fetched = append((*r.fetched)[:0], unsafe.Slice(e.slice.data, e.slice.size)...)
	}
	*e.slice = cSlice{}
}

// prefetched returns the start of the body.
func (r *incoming) prefetched() []byte {
	if r.fetched == nil {
		return nil
	}
	return *r.fetched
}

// summon makes sure that a goroutine is on its way if a request waits. It needs the mutex.
func (e *endpoint) summon() {
	if e.summoned || e.next == len(e.queue) {
		return
	}
	e.summoned = true
	last := len(e.idle) - 1
	if last < 0 {
		go e.work(&exchange{endpoint: e, wake: make(chan struct{}, 1)})
		return
	}
	e.idle[last].wake <- struct{}{}
	e.idle[last] = nil
	e.idle, e.unneeded = e.idle[:last], min(e.unneeded, last)
}

// work is the goroutine of x, which has been summoned.
func (e *endpoint) work(x *exchange) {
	for summoned := true; summoned; _, summoned = <-x.wake {
		e.mutex.Lock()
		e.summoned = false
		for e.take(x) {
			x.serve()
			e.mutex.Lock()
			e.settle(x)
		}
	}
}

// take gives x the next request, or else makes it idle. It unlocks the mutex.
func (e *endpoint) take(x *exchange) (found bool) {
	switch found = e.next < len(e.queue); {
	case found:
		x.incoming, e.queue[e.next] = e.queue[e.next], incoming{}
		e.next++
		e.summon()
	case e.over:
		close(x.wake)
	default:
		e.idle = append(e.idle, x)
	}
	e.mutex.Unlock()
	return found
}

// settle counts a request as handled, and queues its response if that is whole. It needs the mutex.
func (e *endpoint) settle(x *exchange) {
	e.busy--
	if x.whole && !e.over {
		e.outbox = append(append(e.outbox, x.head.bytes...), x.body...)
		e.loop.wake()
	}
	if e.over && e.busy == 0 {
		close(e.drained)
	}
}

// sendReplies reports whether there were any, and whether more are to come.
func (e *endpoint) sendReplies() (sent, more bool) {
	e.mutex.Lock()
	e.sending, e.outbox = e.outbox, e.sending[:0]
	sent, more = len(e.sending) > 0, e.busy > 0
	e.mutex.Unlock()
	if sent {
		e.batch.respondAll(e.sending)
	} else if cap(e.sending) > maxKeptBytes {
		e.sending = nil
	}
	return sent, more
}

func (e *endpoint) sweep() {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.dismiss(e.unneeded)
}

// dismiss ends the goroutines that have been idle the longest. It needs the mutex.
func (e *endpoint) dismiss(count int) {
	for _, x := range e.idle[:count] {
		close(x.wake)
	}
	e.idle = slices.Delete(e.idle, 0, count)
	e.unneeded = len(e.idle)
}
