package sixphase

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	raw "sixphase/internal/generated"
)

// Reading pauses while this much is unread.
const readAheadBytes = 64 << 10

// A Stream is bytes in one or both directions, with back-pressure and half-close: a socket, a pipe,
// a file or a compressor. It is a [net.Conn].
//
// It emits "connect", "data" ([]byte), "end", "drain", "finish", "error" and "close". Reading starts
// with the first Read or "data" listener; use one or the other. An error that closes it is returned
// by its methods, and so never ends [Loop.Run].
type Stream struct {
	Handle
	kind          streamKind
	local, remote net.Addr
	// Keeps each Write in one piece.
	writing sync.Mutex

	readDeadline, writeDeadline time.Time
	// The binding's "data" listener, once it has one.
	reader uint64
	unread []byte
	offset int
	// It is lent only while nothing is unread, and so gets the earlier bytes.
	landing landing
	// Whether a Write has returned with bytes still queued.
	owes                                            bool
	connecting, paused, ended, full, finished, shut bool
}

type streamKind int

const (
	plainStream streamKind = iota
	// Closing it is what completes the file.
	fileWriter
	// Its queue empties only if it is also read.
	transformer
)

var _ net.Conn = (*Stream)(nil)

func (l *Loop) newStream(object pointer) *Stream {
	s := new(Stream)
	l.adopt(&s.Handle, s, object)
	s.handleErrors()
	s.noteAddresses()
	s.listen("end", func([]value) { s.ended = true; s.notify() })
	s.listen("drain", func([]value) { s.full = false; s.notify() })
	s.listen("finish", func([]value) {
		s.finished, s.full = true, false
		if s.notify(); s.shut {
			raw.ObjectClose(object)
		}
	})
	return s
}

func (l *Loop) streamOfKind(kind streamKind) func(pointer) *Stream {
	return func(object pointer) *Stream {
		s := l.newStream(object)
		s.kind = kind
		return s
	}
}

// StreamPair makes two streams joined in memory: what is written to one is read from the other.
func (l *Loop) StreamPair() (first, second *Stream, err error) {
	err = l.do("make", "a pair of streams", func() int32 {
		var a, b pointer
		status := raw.StreamPair(l.object, &a, &b)
		if status >= 0 {
			first, second = l.newStream(a), l.newStream(b)
		}
		return status
	})
	return first, second, err
}

func (s *Stream) noteAddresses() {
	for side, addr := range map[int32]*net.Addr{raw.LOCAL: &s.local, raw.REMOTE: &s.remote} {
		*addr = streamAddr(addressOf(func(host []byte, port *int32) int32 {
			return raw.StreamAddress(s.object, side, host, port)
		}))
	}
}

func (s *Stream) onData(args []value) {
	if s.offset > 0 {
		s.unread, s.offset = s.unread[:copy(s.unread, s.unread[s.offset:])], 0
	}
	if s.unread = append(s.unread, s.landing.put(args[0].view())...); len(s.unread) >= readAheadBytes {
		s.paused = true
		raw.StreamPause(s.object)
	}
	s.notify()
}

// Read waits for bytes, and gives [io.EOF] once the peer has stopped sending.
func (s *Stream) Read(p []byte) (n int, err error) {
	lent := false
	err = s.until(context.Background(), &s.readDeadline, "read", func() error {
		if lent {
			if lent, n = false, s.landing.takeBack(); n > 0 {
				return nil
			}
		}
		if s.shut {
			return failure(raw.ECLOSED, "read", "")
		}
		if s.reader == 0 {
			s.reader, s.paused = s.listen("data", s.onData), true
		}
		n = copy(p, s.unread[s.offset:])
		if s.offset += n; s.offset == len(s.unread) && s.paused {
			s.paused = false
			raw.StreamResume(s.object)
		}
		switch {
		case n > 0 || len(p) == 0:
			return nil
		case s.ended:
			return io.EOF
		}
		lent = s.landing.lend(p)
		return errNotYet
	})
	if lent {
		// Bytes that came as the wait was given up are not to be lost.
		if n = s.landing.takeBack(); n > 0 {
			err = nil
		}
	}
	return n, err
}

// Write sends p, and waits while the reader is behind. As with any [net.Conn], the bytes for a
// socket or a pipe are the kernel's by the time that it returns.
//
// In a callback it only queues them: see [Stream.Queued], and wait for "drain".
func (s *Stream) Write(p []byte) (n int, err error) {
	if s.claim == nil || s.claim.inside() {
		if err := s.with("write", func() error { s.owes = true; return s.queue(p) }); err != nil {
			return 0, err
		}
		return len(p), nil
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	err = s.until(context.Background(), &s.writeDeadline, "write", func() error {
		for s.shut || !s.full {
			if n == len(p) && !s.shut {
				return nil
			}
			part := p[n:min(len(p), n+maxPartBytes)]
			if err := s.queue(part); err != nil {
				return err
			}
			n += len(part)
			s.settle()
		}
		return errNotYet
	})
	return n, err
}

func (s *Stream) queue(p []byte) error {
	status := int32(raw.ECLOSED)
	if !s.shut {
		status = raw.StreamWrite(s.object, p)
	}
	if status == raw.ECLOSED {
		return s.whyClosed("write")
	}
	s.full = s.full || status == raw.FULL
	return failure(status, "write", "")
}

// settle sends what it can, and has a writer wait for the rest if that is for the kernel.
func (s *Stream) settle() {
	if !s.connecting && raw.StreamFd(s.object) < 0 && raw.ObjectIsOpen(s.object) > 0 {
		s.owes = true
		return
	}
	// If the stream has failed, the wait is for the error.
	if raw.StreamFlush(s.object); raw.StreamQueued(s.object) != 0 || raw.ObjectIsOpen(s.object) == 0 {
		s.full = true
		raw.StreamWantDrain(s.object)
	}
}

// Queued returns how many bytes wait to be sent. "drain" follows if they reach 64 KiB.
func (s *Stream) Queued() int {
	return ask(&s.Events, func() int64 { return raw.StreamQueued(s.object) })
}

// Pause stops "data" events, which in time makes the peer wait.
func (s *Stream) Pause() error {
	return s.do("pause", "a stream", func() int32 { return raw.StreamPause(s.object) })
}

// Resume starts or restarts "data" events. Bytes that nobody listens to are dropped.
func (s *Stream) Resume() error {
	return s.do("resume", "a stream", func() int32 { return raw.StreamResume(s.object) })
}

// CloseWrite ends the writing side once the queue is sent. Reading goes on.
func (s *Stream) CloseWrite() error {
	return s.do("end", "a stream", func() int32 { return raw.StreamEnd(s.object) })
}

// Close closes the stream once the bytes of earlier writes are sent. For a file that is being
// written it waits for that, unless it is in a callback, and reports a failure.
func (s *Stream) Close() error {
	s.with("", func() error {
		if s.shut {
			return nil
		}
		s.shut = true
		s.notify()
		lingers := s.kind == fileWriter || (s.kind == plainStream && s.owes && raw.StreamQueued(s.object) > 0)
		if !lingers || s.finished || raw.StreamEnd(s.object) < 0 {
			raw.ObjectClose(s.object)
		}
		return nil
	})
	if s.kind != fileWriter || s.claim.inside() {
		return nil
	}
	return s.until(context.Background(), &s.writeDeadline, "close", func() error {
		return notYetIf(!s.finished)
	})
}

// Abort closes the stream at once, dropping what is unsent.
func (s *Stream) Abort() error {
	s.with("", func() error { s.shut = true; return nil })
	return s.Handle.Close()
}

// LocalAddr returns its own address. That of a stream which is no socket is empty.
func (s *Stream) LocalAddr() (addr net.Addr) {
	s.with("", func() error { addr = s.local; return nil })
	return addr
}

// RemoteAddr returns its peer's address.
func (s *Stream) RemoteAddr() (addr net.Addr) {
	s.with("", func() error { addr = s.remote; return nil })
	return addr
}

// SetDeadline sets both deadlines, as [net.Conn] describes.
func (s *Stream) SetDeadline(t time.Time) error {
	return s.setDeadlines(t, &s.readDeadline, &s.writeDeadline)
}

// SetReadDeadline limits present and later reads.
func (s *Stream) SetReadDeadline(t time.Time) error { return s.setDeadlines(t, &s.readDeadline) }

// SetWriteDeadline limits present and later writes. The bytes that a write has counted still go.
func (s *Stream) SetWriteDeadline(t time.Time) error { return s.setDeadlines(t, &s.writeDeadline) }

// Control lends fn the stream's descriptor, for socket options. It must not read, write or close it.
func (s *Stream) Control(fn func(fd uintptr)) error {
	return s.do("control", "a stream", func() int32 {
		fd := raw.StreamFd(s.object)
		if fd >= 0 {
			fn(uintptr(fd))
		}
		return fd
	})
}

// Pipe writes all that source reads to s and then ends s, as [io.Copy] and CloseWrite would, but
// inside the library. It returns the number of bytes. Both must be of one loop.
//
// If either fails, the other is closed with the same error. If ctx ends, both stay open.
func (s *Stream) Pipe(ctx context.Context, source *Stream) (int64, error) {
	return s.pipe(ctx, source, 0)
}

// PipeKeepingOpen is [Stream.Pipe], but leaves s open for more.
func (s *Stream) PipeKeepingOpen(ctx context.Context, source *Stream) (int64, error) {
	return s.pipe(ctx, source, raw.PIPE_KEEP_OPEN)
}

func (s *Stream) pipe(ctx context.Context, source *Stream, flags uint32) (int64, error) {
	const op = "pipe"
	if source == nil || s.loop == nil || source.loop != s.loop {
		return 0, explained(ErrInvalid, op, "", "the streams must be of one loop")
	}
	if s.claim.inside() {
		return 0, errWouldWait(op)
	}
	var total int64
	var outcome error
	var pipe pointer
	done := make(chan struct{})
	err := s.with(op, func() error {
		// What Read has fetched ahead goes first.
		ahead := source.unread[source.offset:]
		if err := s.queue(ahead); err != nil {
			return err
		}
		raw.EmitterRemove(source.object, source.reader)
		total, source.unread, source.offset, source.reader = int64(len(ahead)), nil, 0, 0
		if s.owes = true; source.ended {
			close(done)
			if flags == 0 {
				return s.CloseWrite()
			}
			return nil
		}
		return failure(s.claim.callback(func(args []value) {
			total, outcome = total+int64(args[1].bits), s.claim.outcome(&args[0])
			close(done)
		}).lend(func(user uint64) int32 {
			return source.keepingAlive(func() int32 { return raw.PipeNew(source.object, s.object, flags, user, &pipe) })
		}), op, "")
	})
	if err != nil {
		return 0, err
	}
	defer raw.ObjectRelease(pipe)
	if s.loop.wait(ctx, op, done) != nil {
		s.do("", "", func() int32 { return raw.ObjectClose(pipe) })
		if err := s.loop.wait(context.Background(), op, done); err != nil {
			return 0, err
		}
	}
	if errors.Is(outcome, ErrCanceled) && ctx.Err() != nil {
		outcome = ctx.Err()
	}
	return total, outcome
}
