package sixphase

import (
	"context"
	"io"
	"os"
	"syscall"

	raw "sixphase/internal/generated"
)

// A Channel carries whole messages, in order, between a parent and a child in any language.
//
// A message is nil, a bool, a number, a string, a []byte, or a slice or a map of such. It arrives as
// nil, bool, int, float64, string, []byte, []any, map[string]any, or map[any]any. It is at most
// 16 MiB, 1,048,576 values and 64 levels.
//
// It emits "message" (message any, descriptor int), "drain", "disconnect", "error" and "close".
// Reading starts with the first Receive or "message" listener; use one or the other.
type Channel struct {
	Handle
	sender
	unread                []received
	reading, disconnected bool
}

type received struct {
	message any
	file    *os.File
	err     error
}

// A sender has its Handle wait for "drain" while its queue is full.
type sender struct{ full bool }

func (s *sender) watch(h *Handle) {
	h.listen("drain", func([]value) { s.full = false; h.notify() })
}

// send waits for room and then calls call. In a callback it does not wait.
func (s *sender) send(ctx context.Context, h *Handle, message any, call func(value pointer) int32) error {
	mayWait := h.claim != nil && !h.claim.inside()
	return withMessage(message, func(value pointer) error {
		step := func() error {
			if s.full && mayWait {
				return errNotYet
			}
			status := call(value)
			s.full = s.full || status == raw.FULL
			return failure(status, "send", "a message")
		}
		// Only a wait makes the handle's errors the caller's to handle.
		if err := h.with("send", step); err != errNotYet {
			return err
		}
		return h.until(ctx, nil, "send", step)
	})
}

func (l *Loop) newChannel(object pointer) *Channel {
	c := new(Channel)
	l.adopt(&c.Handle, c, object)
	c.watch(&c.Handle)
	return c
}

// ParentChannel returns this process's channel to its parent, once. A cluster's worker has a
// [Member] instead.
func (l *Loop) ParentChannel() (*Channel, error) {
	return create(l, "open", "the channel to the parent", func(out *pointer) int32 {
		return raw.ParentChannel(l.object, out)
	}, l.newChannel)
}

// Send queues a copy of message, first waiting while 1 MiB is queued. In a callback it does not wait.
func (c *Channel) Send(ctx context.Context, message any) error {
	return c.send(ctx, &c.Handle, message, func(value pointer) int32 { return raw.ChannelSend(c.object, value, -1) })
}

// SendFile is [Channel.Send] with a duplicate of the descriptor of a file or a socket.
func (c *Channel) SendFile(ctx context.Context, message any, file syscall.Conn) (err error) {
	if lending := withDescriptor(file, "send", func(fd int32) int32 {
		err = c.send(ctx, &c.Handle, message, func(value pointer) int32 { return raw.ChannelSend(c.object, value, fd) })
		return raw.OK
	}); lending != nil {
		return lending
	}
	return err
}

func (c *Channel) onMessage(args []value) {
	next := received{message: c.decode(&args[0])}
	if fd := args[1].integer(); fd >= 0 {
		if fd, next.err = duplicate(fd); next.err == nil {
			next.file = os.NewFile(uintptr(fd), "received")
		}
	}
	c.unread = append(c.unread, next)
	raw.ChannelPause(c.object)
	c.notify()
}

// Receive waits for a message, and gives [io.EOF] once the other end has closed. It closes a
// descriptor that comes with the message.
func (c *Channel) Receive(ctx context.Context) (any, error) {
	message, file, err := c.ReceiveFile(ctx)
	if file != nil {
		file.Close()
	}
	return message, err
}

// ReceiveFile is [Channel.Receive], and also gives the descriptor that came with the message, or nil.
func (c *Channel) ReceiveFile(ctx context.Context) (message any, file *os.File, err error) {
	err = c.until(ctx, nil, "receive", func() error {
		if !c.reading {
			c.reading = true
			c.listen("message", c.onMessage)
			c.listen("disconnect", func([]value) { c.disconnected = true; c.notify() })
		}
		switch {
		case len(c.unread) > 0:
			next := pop(&c.unread)
			message, file = next.message, next.file
			return next.err
		case c.disconnected:
			return io.EOF
		}
		raw.ChannelResume(c.object)
		return errNotYet
	})
	return message, file, err
}

// Pause stops "message" events, which in time makes the sender wait.
func (c *Channel) Pause() error {
	return c.do("pause", "a channel", func() int32 { return raw.ChannelPause(c.object) })
}

// Resume starts or restarts "message" events.
func (c *Channel) Resume() error {
	return c.do("resume", "a channel", func() int32 { return raw.ChannelResume(c.object) })
}

// End closes the channel once its queue is sent. [Handle.WaitClosed] waits for that.
func (c *Channel) End() error {
	return c.do("end", "a channel", func() int32 { return raw.ChannelEnd(c.object) })
}
