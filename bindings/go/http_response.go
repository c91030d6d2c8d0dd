package sixphase

// The http.ResponseWriter, which keeps to net/http's rules.

import (
	"context"
	"fmt"
	"net/http"
	"net/textproto"
	"strconv"
	"strings"
	"time"
)

// How much of a body http.DetectContentType looks at.
const sniffBytes = 512

var (
	tokenBytes     = newByteSet(alphanumerics + "!#$%&'*+-.^_`|~")
	newlineToSpace = strings.NewReplacer("\r", " ", "\n", " ")
	errHandlerOver = explained(ErrStale, "send", "a response", "its handler has returned")
)

type response struct {
	// Nil once the handler has returned, since the exchange then serves another request.
	x       *exchange
	request *http.Request
	reader  *bodyReader
	header  http.Header
	// What Content-Length says, or -1.
	declared, written int64
	// How many keys header had at WriteHeader.
	keys                           int32
	isHead, wroteHeader, needsType bool
	trailers                       []string
}

func (w *response) Header() http.Header { return w.header }

func (w *response) WriteHeader(status int) {
	x := w.x
	switch {
	case x == nil:
	case w.wroteHeader:
		x.endpoint.server.logf("superfluous WriteHeader(%d) for %q", status, w.request.URL.Path)
	case status < 100 || status > 999:
		panic(fmt.Sprintf("invalid WriteHeader code %d", status))
	case status < 200 && status != http.StatusSwitchingProtocols:
		for name, values := range w.header {
			if name != "Content-Length" {
				addFields(x.head.add, name, values)
			}
		}
		x.inform(status)
	default:
		w.wroteHeader, x.status = true, status
		w.encodeHeader()
	}
}

// encodeHeader takes the fields as they are now. Later changes count only as trailers.
func (w *response) encodeHeader() {
	x := w.x
	w.keys, w.needsType = int32(len(w.header)), w.allowsBody()
	for name, values := range w.header {
		switch name {
		case "Content-Type":
			if w.needsType = false; x.status == http.StatusNotModified {
				continue
			}
		case "Content-Encoding":
			w.needsType = w.needsType && (len(values) == 0 || values[0] == "")
		case "Content-Length":
			if values = w.declare(values); !w.allowsBody() {
				continue
			}
		case "Transfer-Encoding":
			w.needsType, x.streamed = false, true
		case "Trailer":
			w.trailers, x.streamed = tokens(values), true
		}
		// That leaves out keys with http.TrailerPrefix, whose colon is no token's.
		if !addFields(x.head.add, name, values) {
			w.keys = -1
		}
	}
}

// declare takes note of a Content-Length, and returns what to send of it.
func (w *response) declare(values []string) []string {
	if len(values) == 0 || values[0] == "" {
		return nil
	}
	length, err := strconv.ParseUint(values[0], 10, 59)
	if err != nil {
		w.x.endpoint.server.logf("invalid Content-Length %q", values[0])
		return nil
	}
	if w.declared = int64(length); length <= holdDeclaredBytes {
		w.x.hold = holdDeclaredBytes
	}
	return values[:1]
}

// addFields drops a field with an invalid name, and keeps each value on one line.
func addFields(add func(name, value string), name string, values []string) (valid bool) {
	if name == "" || !tokenBytes.covers(name) {
		return false
	}
	for _, value := range values {
		if strings.IndexByte(value, '\n') >= 0 || strings.IndexByte(value, '\r') >= 0 {
			value = newlineToSpace.Replace(value)
		}
		add(name, textproto.TrimString(value))
	}
	return true
}

func (w *response) allowsBody() bool {
	return w.x.status != http.StatusNoContent && w.x.status != http.StatusNotModified
}

// sniff adds the Content-Type of a body that goes on with next.
func (w *response) sniff(next []byte) {
	x := w.x
	w.needsType = false
	start := x.body
	if len(start) < sniffBytes && len(next) > 0 {
		start = append(append(x.scratch[:0], start...), next[:min(len(next), sniffBytes)]...)
	}
	if len(start) > 0 {
		x.head.add("Content-Type", http.DetectContentType(start))
	}
}

func (w *response) Write(data []byte) (int, error) {
	if w.x == nil {
		return 0, errHandlerOver
	}
	if !w.wroteHeader {
		w.WriteHeader(http.StatusOK)
	}
	switch {
	case len(data) == 0:
		return 0, nil
	case !w.allowsBody():
		return 0, http.ErrBodyNotAllowed
	case w.declared >= 0 && w.written+int64(len(data)) > w.declared:
		return 0, http.ErrContentLength
	case w.needsType && !w.x.holds(len(data)):
		w.sniff(data)
	}
	w.written += int64(len(data))
	return w.x.write(data)
}

func (w *response) WriteString(text string) (int, error) { return w.Write(bytesOf(text)) }

func (w *response) Flush() { w.FlushError() }

// commit fixes the head.
func (w *response) commit() {
	if !w.wroteHeader {
		w.WriteHeader(http.StatusOK)
	}
	if w.needsType {
		w.sniff(nil)
	}
}

func (w *response) FlushError() error {
	if w.x == nil {
		return errHandlerOver
	}
	w.commit()
	return w.x.flush(nil)
}

// complete prepares the response of a handler that has returned.
func (w *response) complete() {
	x := w.x
	w.commit()
	for _, name := range w.trailers {
		addFields(x.addTrailer, name, w.header[http.CanonicalHeaderKey(name)])
	}
	if int32(len(w.header)) != w.keys {
		for key, values := range w.header {
			if name, ok := strings.CutPrefix(key, http.TrailerPrefix); ok {
				addFields(x.addTrailer, name, values)
			}
		}
	}
	// A stream that ends short is cut, so the client sees what there was and that it is broken.
	x.streamed = x.streamed || (w.written < w.declared && !w.isHead && w.allowsBody())
}

func (w *response) detach() {
	w.x = nil
	if form := w.request.MultipartForm; form != nil {
		form.RemoveAll()
	}
}

func (w *response) SetReadDeadline(t time.Time) error {
	if w.reader != nil {
		w.reader.deadline.set(t)
	}
	return nil
}

func (w *response) SetWriteDeadline(t time.Time) error {
	if w.x == nil {
		return errHandlerOver
	}
	w.x.writeDeadline.set(t)
	return nil
}

// EnableFullDuplex has nothing to do: a body can always be read while the response is written.
func (w *response) EnableFullDuplex() error { return nil }

// CloseNotify is deprecated in net/http, but frameworks such as gin still call it.
func (w *response) CloseNotify() <-chan bool {
	gone := make(chan bool, 1)
	if w.x != nil {
		client := w.x.conn.ctx
		context.AfterFunc(w.x.ctx, func() {
			if client.Err() != nil {
				gone <- true
			}
		})
	}
	return gone
}
