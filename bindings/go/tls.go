package sixphase

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	raw "sixphase/internal/generated"
)

// A Certificate is a chain and its key. Each is the path of a PEM file, or the PEM text itself.
type Certificate struct {
	Chain    string
	Key      string // Empty if it is in Chain too.
	Password string // For an encrypted key.
}

// Verify says what is asked of the peer's certificate.
type Verify int

const (
	VerifyDefault  Verify = iota // Required by a client, and by a server that has Trust.
	VerifyNone                   // Nothing. A client then accepts any impostor.
	VerifyOptional               // A client may come without one.
	VerifyRequired
)

// TLSOptions are the settings of one side. Zero is the default.
type TLSOptions struct {
	// A server presents the one that fits the name asked for, and otherwise the first.
	Certificates []Certificate
	// The authorities to trust, as a path or PEM text. Without it a client trusts the system's.
	Trust  string
	Verify Verify
	// ALPN names, the preferred first. An HTTP server offers h2 and http/1.1.
	Protocols []string
	// The suites of TLS 1.2, in OpenSSL's notation.
	Ciphers string
	// [tls.VersionTLS12] or [tls.VersionTLS13].
	MinVersion, MaxVersion uint16
	HandshakeTimeout       time.Duration // 60 s. A negative one is none.
	// Whether a peer may close without close_notify, and have that pass for [io.EOF].
	AllowTruncation bool
}

// TLS is the certificates and settings of a server or a client. Goroutines and loops may share it.
type TLS struct{ object pointer }

// NewServerTLS reads a server's files. An error names the file that is wrong.
func NewServerTLS(options TLSOptions) (*TLS, error) { return newTLS(raw.TLS_SERVER, options) }

// NewClientTLS is [NewServerTLS] for a client.
func NewClientTLS(options TLSOptions) (*TLS, error) { return newTLS(raw.TLS_CLIENT, options) }

var defaultClientTLS = sync.OnceValues(func() (*TLS, error) { return NewClientTLS(TLSOptions{}) })

func newTLS(side int32, options TLSOptions) (*TLS, error) {
	t := new(TLS)
	if status := raw.TlsNew(side, &t.object); status < 0 {
		return nil, failure(status, "make", "a TLS context")
	}
	own(t, t.object)
	if err := t.configure(options); err != nil {
		return nil, err
	}
	for _, certificate := range options.Certificates {
		if err := t.AddCertificate(certificate); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func versionNumber(version uint16) int64 {
	switch version {
	case 0:
		return 0
	case tls.VersionTLS12:
		return 12
	case tls.VersionTLS13:
		return 13
	}
	return -1
}

func (t *TLS) configure(o TLSOptions) error {
	defer runtime.KeepAlive(t)
	if slices.ContainsFunc(o.Protocols, func(name string) bool { return strings.Contains(name, ",") }) {
		return explained(ErrInvalid, "set", "Protocols", "a name has no comma")
	}
	texts := map[int32]string{
		raw.TLS_TRUST: o.Trust, raw.TLS_CIPHERS: o.Ciphers, raw.TLS_PROTOCOLS: strings.Join(o.Protocols, ","),
	}
	for key, text := range texts {
		var detail pointer
		status := raw.TlsSetText(t.object, key, orNull(text), &detail)
		if err := takeError(status, detail, "set", "a TLS option"); err != nil {
			return err
		}
	}
	if o.Verify == VerifyDefault && o.Trust != "" {
		o.Verify = VerifyRequired
	}
	if o.Verify != VerifyDefault {
		if status := raw.TlsSet(t.object, raw.TLS_VERIFY, uint64(o.Verify-VerifyNone)); status < 0 {
			return failure(status, "set", "Verify")
		}
	}
	return apply(t.object, raw.TlsSet, []setting{
		{"MinVersion", raw.TLS_MIN_VERSION, versionNumber(o.MinVersion)},
		{"MaxVersion", raw.TLS_MAX_VERSION, versionNumber(o.MaxVersion)},
		{"HandshakeTimeout", raw.TLS_HANDSHAKE_TIMEOUT_NS, int64(o.HandshakeTimeout)},
		{"AllowTruncation", raw.TLS_ALLOW_TRUNCATION, int64(flag(o.AllowTruncation, 1))},
	})
}

// call makes a call that may give the detail of its failure.
func (t *TLS) call(op string, call func(detail *pointer) int32) error {
	if t == nil {
		return explained(ErrInvalid, op, "", "there is no TLS context")
	}
	defer runtime.KeepAlive(t)
	var detail pointer
	status := call(&detail)
	return takeError(status, detail, op, "")
}

// AddCertificate adds a certificate, for the handshakes that begin from now on.
func (t *TLS) AddCertificate(c Certificate) error {
	return t.call("add a certificate", func(detail *pointer) int32 {
		return raw.TlsAddCertificate(t.object, c.Chain, orNull(c.Key), orNull(c.Password), detail)
	})
}

// Reload reads all files again. If one is wrong, all the old ones stay in use.
func (t *TLS) Reload() error {
	return t.call("reload TLS", func(detail *pointer) int32 { return raw.TlsReload(t.object, detail) })
}

// UseTLS has the server speak TLS on new connections. It hands them out after their handshakes, and
// emits "handshakeError" (error) for those that fail.
func (s *NetServer) UseTLS(t *TLS) error {
	return s.with("serve TLS", func() error {
		return t.call("serve TLS", func(detail *pointer) int32 { return raw.ServerUseTls(s.object, t.object, detail) })
	})
}

// StartTLS starts a handshake, and returns at once with a stream that takes this one over. That
// emits "connect", and queues writes until then; see [Stream.Handshake].
//
// A client gives the host that the certificate must be for, and a server gives "".
func (s *Stream) StartTLS(t *TLS, host string) (secure *Stream, err error) {
	err = s.with("start TLS", func() error {
		// What came before the handshake must not pass for something that came after it.
		if s.offset < len(s.unread) {
			return explained(ErrState, "start", "TLS", "the stream has unread data")
		}
		var object pointer
		err := t.call("start TLS", func(detail *pointer) int32 {
			return raw.TlsWrap(t.object, s.object, orNull(host), &object, detail)
		})
		if err == nil {
			secure = s.loop.newStream(object)
			secure.connecting = true
			secure.listen("connect", func([]value) { secure.connecting = false; secure.noteAddresses(); secure.notify() })
		}
		return err
	})
	return secure, err
}

// Handshake waits until a stream from [Stream.StartTLS] is connected, and closes it if that fails.
func (s *Stream) Handshake(ctx context.Context) error {
	err := s.until(ctx, nil, "start TLS", func() error { return notYetIf(s.connecting) })
	if err != nil {
		s.Abort()
	}
	return err
}

// DialTLS connects to "host:port", and waits for a handshake that proves the peer to be that host.
// A nil t trusts the system's authorities.
func (l *Loop) DialTLS(ctx context.Context, address string, t *TLS) (secure *Stream, err error) {
	host, _, err := splitAddress("connect to", address)
	if err == nil && t == nil {
		t, err = defaultClientTLS()
	}
	if err != nil {
		return nil, err
	}
	plain, err := l.Dial(ctx, address)
	if err != nil {
		return nil, err
	}
	if secure, err = plain.StartTLS(t, cmp.Or(host, "127.0.0.1")); err == nil {
		err = secure.Handshake(ctx)
	}
	if err != nil {
		plain.Abort()
		return nil, err
	}
	return secure, nil
}

// TLS describes the handshake. It is nil without TLS, before the handshake, and once closed.
// PeerCertificates holds only the peer's own, and VerifiedChains is empty.
func (s *Stream) TLS() (state *tls.ConnectionState) {
	s.with("", func() error {
		state = describeTLS(func(fact int32, out *pointer) int32 { return raw.TlsInfo(s.object, fact, out) })
		return nil
	})
	return state
}

var cipherSuites = sync.OnceValue(func() map[string]uint16 {
	numbers := map[string]uint16{}
	for _, suite := range append(tls.CipherSuites(), tls.InsecureCipherSuites()...) {
		numbers[suite.Name] = suite.ID
	}
	return numbers
})

func describeTLS(ask func(fact int32, out *pointer) int32) *tls.ConnectionState {
	text := func(fact int32) string {
		var buffer pointer
		if ask(fact, &buffer) < 0 {
			return ""
		}
		return string(takeBuffer(buffer))
	}
	version := text(raw.TLS_INFO_VERSION)
	if version == "" {
		return nil
	}
	state := &tls.ConnectionState{
		Version:            tls.VersionTLS13,
		HandshakeComplete:  true,
		DidResume:          text(raw.TLS_INFO_RESUMED) != "",
		CipherSuite:        cipherSuites()[text(raw.TLS_INFO_CIPHER)],
		NegotiatedProtocol: text(raw.TLS_INFO_PROTOCOL),
		ServerName:         text(raw.TLS_INFO_SERVER_NAME),
	}
	if version == "TLSv1.2" {
		state.Version = tls.VersionTLS12
	}
	if block, _ := pem.Decode([]byte(text(raw.TLS_INFO_PEER_CERTIFICATE))); block != nil {
		if peer, err := x509.ParseCertificate(block.Bytes); err == nil {
			state.PeerCertificates = []*x509.Certificate{peer}
		}
	}
	return state
}

// ListenAndServeTLS serves HTTPS on addr, as [http.ListenAndServeTLS] does.
func ListenAndServeTLS(addr, certFile, keyFile string, handler http.Handler) error {
	return (&Server{Addr: addr, Handler: handler}).ListenAndServeTLS(certFile, keyFile)
}

// ListenAndServeTLS is [Server.ListenAndServe] with TLS. The certificate is added to s.TLS if there
// is one, and may then be left out.
func (s *Server) ListenAndServeTLS(certFile, keyFile string) (err error) {
	t := s.TLS
	if t == nil {
		t, err = NewServerTLS(TLSOptions{})
	}
	if err == nil && (certFile != "" || keyFile != "") {
		err = t.AddCertificate(Certificate{Chain: certFile, Key: keyFile})
	}
	if err != nil {
		return err
	}
	return s.serve(!s.Exclusive, func(e *endpoint) error {
		if err := e.UseTLS(t); err != nil {
			return err
		}
		return e.startListening(cmp.Or(s.Addr, "127.0.0.1:8000"))
	})
}
