package sixphase

import (
	"context"
	"fmt"
	"net/http"

	raw "sixphase/internal/generated"
)

// Receiving pauses while this many messages, or readAheadBytes of them, are unread.
const readAheadMessages = 64

// A WebSocket is the server's end of one. It answers pings, and checks that the client is alive. It
// stays open after its handler returns, so close it.
//
// It emits "pong" ([]byte), "drain", "end" (code int, reason string) and "close".
type WebSocket struct {
	Handle
	sender
	unread      []socketMessage
	unreadBytes int
	paused      bool
	end         *CloseError
}

type socketMessage struct {
	kind MessageKind
	data []byte
}

// A MessageKind says what the bytes of a WebSocket's message are.
type MessageKind int32

const (
	TextMessage   MessageKind = raw.TEXT // UTF-8
	BinaryMessage MessageKind = raw.BYTES
)

// A CloseError tells a WebSocket's first close frame, from either side. The code is 1001 when the
// server stops, 1005 if the frame had none, and 1006 if the connection ended without a frame.
type CloseError struct {
	Code   int
	Reason string
}

func (e *CloseError) Error() string {
	return fmt.Sprintf("the WebSocket ended with %d %q", e.Code, e.Reason)
}

// Unwrap returns [ErrClosed].
func (e *CloseError) Unwrap() error { return ErrClosed }

// AcceptWebSocket is [Exchange.AcceptWebSocket] for an [http.Handler], with the fields of w.Header.
// w is a [Server]'s writer, or one that leads to it by Unwrap.
func AcceptWebSocket(w http.ResponseWriter) (*WebSocket, error) {
	for {
		switch writer := w.(type) {
		case *response:
			if writer.x == nil {
				return nil, errHandlerOver
			}
			if writer.wroteHeader {
				return nil, explained(ErrState, "accept", "a WebSocket", "the response has begun")
			}
			defer writer.x.head.reset()
			for name, values := range writer.header {
				addFields(writer.x.head.add, name, values)
			}
			return writer.x.acceptWebSocket()
		case interface{ Unwrap() http.ResponseWriter }:
			w = writer.Unwrap()
		default:
			return nil, explained(raw.ENOTSUP, "accept", "a WebSocket", "the writer is not of a sixphase server")
		}
	}
}

// AsksForWebSocket reports whether the request is for a WebSocket. Any usual response declines.
func (e Exchange) AsksForWebSocket() bool {
	return e.number(raw.REQUEST_UPGRADE) == raw.UPGRADE_WEBSOCKET
}

// AcceptWebSocket answers with 101 and the fields added so far, of which Sec-WebSocket-Protocol
// chooses a subprotocol. A request that is no valid handshake gets 400 or 426, and gives an error.
//
// It accepts any Origin: check that first if the client's cookies grant anything.
func (e Exchange) AcceptWebSocket() (*WebSocket, error) {
	if !e.isLive() {
		return nil, errExchangeOver
	}
	return e.x.acceptWebSocket()
}

func (x *exchange) acceptWebSocket() (w *WebSocket, err error) {
	e := x.endpoint
	err = x.handOver("accept", "a WebSocket", func() int32 {
		object, status := acceptWebSocket(e.object, x.head.seal(x.id, 0, 0))
		if status >= 0 {
			w = e.loop.newWebSocket(object)
			x.socket = w
		}
		return status
	})
	return w, err
}

func (l *Loop) newWebSocket(object pointer) *WebSocket {
	w := new(WebSocket)
	l.adopt(&w.Handle, w, object)
	w.watch(&w.Handle)
	w.listen("message", func(args []value) {
		w.unread = append(w.unread, socketMessage{MessageKind(args[0].kind), args[0].bytes()})
		if w.unreadBytes += int(args[0].bits); w.unreadBytes >= readAheadBytes || len(w.unread) >= readAheadMessages {
			w.paused = true
			raw.WebsocketPause(object)
		}
		w.notify()
	})
	w.listen("end", func(args []value) { w.end = &CloseError{args[0].integer(), args[1].text()}; w.notify() })
	return w
}

// Receive waits for a whole message. After the last it gives a *[CloseError]. While messages are
// left unread, the client is made to wait.
func (w *WebSocket) Receive(ctx context.Context) (kind MessageKind, data []byte, err error) {
	err = w.until(ctx, nil, "receive", func() error {
		if len(w.unread) == 0 && w.end != nil {
			return w.end
		}
		if len(w.unread) == 0 {
			return errNotYet
		}
		next := pop(&w.unread)
		kind, data = next.kind, next.data
		if w.unreadBytes -= len(data); w.paused && len(w.unread) == 0 {
			w.paused = false
			raw.WebsocketResume(w.object)
		}
		return nil
	})
	return kind, data, err
}

// Send queues a message, first waiting while the client is behind. In a callback it does not wait.
func (w *WebSocket) Send(ctx context.Context, kind MessageKind, data []byte) error {
	mayWait := w.claim != nil && !w.claim.inside()
	return w.until(ctx, nil, "send", func() error {
		switch {
		case w.end != nil:
			return w.end
		case w.full && mayWait:
			return errNotYet
		}
		status := raw.WebsocketSend(w.object, int32(kind), data)
		w.full = w.full || status == raw.FULL
		return failure(status, "send", "a message")
	})
}

// Ping sends a ping of up to 125 bytes, which the client answers with "pong".
func (w *WebSocket) Ping(data []byte) error {
	return w.do("send", "a ping", func() int32 { return raw.WebsocketPing(w.object, data) })
}

// End sends a close frame after what is queued, and closes when the client has answered, or 10
// seconds after all is sent. Ending again does nothing.
func (w *WebSocket) End(code int, reason string) error {
	return w.do("end", "a WebSocket", func() int32 {
		if status := raw.WebsocketEnd(w.object, narrow(code), reason); status != raw.ECLOSED {
			return status
		}
		return raw.OK
	})
}

// Close is [WebSocket.End] with 1000, the code of a normal end.
func (w *WebSocket) Close() error { return w.End(1000, "") }

// Abort closes the connection at once.
func (w *WebSocket) Abort() error { return w.Handle.Close() }
