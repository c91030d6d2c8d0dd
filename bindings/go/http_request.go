package sixphase

// Making the http.Request that net/http would.

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	raw "sixphase/internal/generated"
)

// A call is all that an http.Handler gets, in one allocation. It is never reused, since handlers
// may keep any of it.
type call struct {
	request  http.Request
	url      url.URL
	ctx      requestContext
	response response
}

var blankRequest = http.Request{Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Body: http.NoBody}

type forwardedForKey struct{}

// ForwardedFor returns the client's IP address if one of [Server.TrustedProxies] names it, and
// otherwise "". As in net/http, r.RemoteAddr is always the peer's.
func ForwardedFor(r *http.Request) string {
	client, _ := r.Context().Value(forwardedForKey{}).(string)
	return client
}

func (x *exchange) serveHTTP() {
	c := &call{}
	c.ctx.parent = x.conn.ctx
	if client := &x.values[raw.REQUEST_FORWARDED_FOR]; client.bits != 0 {
		c.ctx.parent = context.WithValue(c.ctx.parent, forwardedForKey{}, client.text())
	}
	c.request = *blankRequest.WithContext(&c.ctx)
	r, w := &c.request, &c.response
	w.x, w.request, w.header, w.declared = x, r, http.Header{}, -1
	x.ctx, x.response = &c.ctx, w
	switch valid := x.fill(r, &c.url); {
	case !valid:
		w.header.Set("Connection", "close")
		http.Error(w, "400 Bad Request", http.StatusBadRequest)
	case r.RequestURI != "*":
		w.isHead, w.reader = r.Method == http.MethodHead, x.reader
		x.endpoint.handler.ServeHTTP(w, r)
	}
	w.complete()
}

// fill copies the head into r, and reports whether its target is a valid URL.
func (x *exchange) fill(r *http.Request, u *url.URL) bool {
	v := x.values
	fields := v[raw.REQUEST_HEADERS].list()
	b := append(x.scratch[:0], v[raw.REQUEST_METHOD].view()...)
	b = append(append(b, v[raw.REQUEST_TARGET].view()...), v[raw.REQUEST_AUTHORITY].view()...)
	count := 0
	for i := 0; i < len(fields); i += 2 {
		if name := fields[i].view(); string(name) != "host" {
			b = append(appendCanonical(b, name), fields[i+1].view()...)
			count++
		}
	}
	x.scratch = b
	text := string(b)
	next := func(v *value) (part string) {
		part, text = text[:v.bits], text[v.bits:]
		return part
	}

	r.Method, r.RequestURI = next(&v[raw.REQUEST_METHOD]), next(&v[raw.REQUEST_TARGET])
	r.Host, r.RemoteAddr = next(&v[raw.REQUEST_AUTHORITY]), x.conn.remote
	r.TLS = x.conn.tls
	r.Header = make(http.Header, count)
	values := make([]string, count)
	for i := 0; i < len(fields); i += 2 {
		if string(fields[i].view()) == "host" {
			continue
		}
		name := next(&fields[i])
		values[0] = next(&fields[i+1])
		if earlier := r.Header[name]; earlier != nil {
			r.Header[name] = append(earlier, values[0])
		} else {
			r.Header[name] = values[:1:1]
		}
		values = values[1:]
	}
	switch version := v[raw.REQUEST_VERSION].bits; {
	case version == http2:
		r.Proto, r.ProtoMajor, r.ProtoMinor = "HTTP/2.0", 2, 0
	case version == http10:
		r.Proto, r.ProtoMinor = "HTTP/1.0", 0
		interpretFields(r)
	case count > 0:
		interpretFields(r)
	}
	if r.ContentLength = int64(v[raw.REQUEST_BODY_LENGTH].bits); r.ContentLength != 0 {
		reader := x.bodyReader()
		r.Body, reader.request = reader, r
	}
	if r.ContentLength < 0 {
		interpretChunking(r)
	}
	return fillURL(r, u, int(v[raw.REQUEST_PATH].bits))
}

// appendCanonical appends a lower-case token as http.CanonicalHeaderKey would give it.
func appendCanonical(b, name []byte) []byte {
	start := len(b)
	b = append(b, name...)
	upper := true
	for i, c := range name {
		if upper && 'a' <= c && c <= 'z' {
			b[start+i] = c - 'a' + 'A'
		}
		upper = c == '-'
	}
	return b
}

func interpretFields(r *http.Request) {
	connection := r.Header["Connection"]
	r.Close = listsToken(connection, "close") || (r.ProtoMinor == 0 && !listsToken(connection, "keep-alive"))
	if pragma := r.Header["Pragma"]; pragma != nil && pragma[0] == "no-cache" && r.Header["Cache-Control"] == nil {
		r.Header["Cache-Control"] = []string{"no-cache"}
	}
}

func interpretChunking(r *http.Request) {
	if r.ProtoMajor == 1 {
		r.TransferEncoding = []string{"chunked"}
	}
	for _, name := range tokens(r.Header["Trailer"]) {
		if r.Trailer == nil {
			r.Trailer = http.Header{}
		}
		r.Trailer[http.CanonicalHeaderKey(name)] = nil
	}
	delete(r.Header, "Transfer-Encoding")
	delete(r.Header, "Trailer")
}

func tokens(lists []string) (all []string) {
	for _, list := range lists {
		for token := range strings.SplitSeq(list, ",") {
			if token = strings.TrimSpace(token); token != "" {
				all = append(all, token)
			}
		}
	}
	return all
}

func listsToken(lists []string, wanted string) bool {
	for _, list := range lists {
		for token := range strings.SplitSeq(list, ",") {
			if strings.EqualFold(strings.TrimSpace(token), wanted) {
				return true
			}
		}
	}
	return false
}

const alphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// A byteSet answers whether a text has only its bytes.
type byteSet [256]bool

func newByteSet(members string) (set *byteSet) {
	set = new(byteSet)
	for i := range len(members) {
		set[members[i]] = true
	}
	return set
}

func (set *byteSet) covers(text string) bool {
	for i := range len(text) {
		if !set[text[i]] {
			return false
		}
	}
	return true
}

// What net/url neither decodes nor escapes in a path.
var plainPathBytes = newByteSet(alphanumerics + "-_.~/$&+,:;=@")

func fillURL(r *http.Request, u *url.URL, pathSize int) bool {
	target := r.RequestURI
	if r.URL = u; target[0] == '/' && plainPathBytes.covers(target[:pathSize]) {
		rest := target[pathSize:]
		if rest == "" || (len(rest) > 1 && rest[0] == '?') {
			u.Path, u.RawQuery = target[:pathSize], rest[min(len(rest), 1):]
			return true
		}
	}
	if r.Method == http.MethodConnect && target[0] != '/' {
		u.Host = target
		return true
	}
	parsed, err := url.ParseRequestURI(target)
	if err == nil {
		*u = *parsed
	}
	return err == nil
}
