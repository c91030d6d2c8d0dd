package sixphase

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// certificate returns one text with a key and a certificate, which is also its own authority.
func certificate(name string) string {
	request := "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -out -" +
		" -addext subjectAltName=IP:127.0.0.1,DNS:a.test -subj /CN=" + name
	return string(must(exec.Command("openssl", strings.Fields(request)...).Output()))
}

func httpsClient(t *testing.T, trusted string, own ...tls.Certificate) *http.Client {
	config := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: own}
	config.RootCAs.AppendCertsFromPEM([]byte(trusted))
	transport := &http.Transport{TLSClientConfig: config, ForceAttemptHTTP2: true}
	t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport, Timeout: patience}
}

func TestHandlerSeesTheHandshake(t *testing.T) {
	site, mine := certificate("site"), certificate("me")
	address := serve(t, &Server{
		TLS: must(NewServerTLS(TLSOptions{Certificates: []Certificate{{Chain: site}}, Trust: mine})),
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintln(w, r.ProtoMajor, r.TLS.NegotiatedProtocol, r.TLS.Version, r.TLS.CipherSuite, r.TLS.PeerCertificates[0].Subject)
		}),
	})
	response := must(httpsClient(t, site, must(tls.X509KeyPair([]byte(mine), []byte(mine)))).Get("https://" + address))
	defer response.Body.Close()
	equal(t, string(must(io.ReadAll(response.Body))), fmt.Sprintln(2, "h2", tls.VersionTLS13, response.TLS.CipherSuite, "CN=me"))
	if _, err := httpsClient(t, site).Get("https://" + address); err == nil {
		t.Error("a client without a certificate was served")
	}
}

func TestListenAndServeTLSReadsItsFilesAndReloadsThem(t *testing.T) {
	path := filepath.Join(t.TempDir(), "site.pem")
	is(t, ListenAndServeTLS("127.0.0.1:0", path, path, nil), fs.ErrNotExist)
	old, fresh := certificate("old"), certificate("new")
	ok(t, os.WriteFile(path, []byte(old), 0o600))
	address, result := make(chan string, 1), make(chan error, 1)
	s := &Server{Addr: "127.0.0.1:0", TLS: must(NewServerTLS(TLSOptions{}))}
	s.Loop, _ = testLoop(t)
	s.OnListen = func(addr net.Addr) { address <- addr.String() }
	is(t, s.ListenAndServeTLS("", ""), ErrState)
	go func() { result <- s.ListenAndServeTLS(path, path) }()
	url := "https://" + receive(t, address)
	served := func() string {
		response := must(httpsClient(t, old+fresh).Get(url))
		defer response.Body.Close()
		return response.TLS.PeerCertificates[0].Subject.CommonName
	}
	ok(t, os.WriteFile(path, nil, 0o600))
	equal(t, s.TLS.Reload().(*Error).Subject, path)
	equal(t, served(), "old")
	ok(t, os.WriteFile(path, []byte(fresh), 0o600))
	ok(t, s.TLS.Reload())
	equal(t, served(), "new")
	s.Close()
	is(t, receive(t, result), http.ErrServerClosed)
}

func TestDialTLSVerifiesAndCarriesBytes(t *testing.T) {
	loop, _ := testLoop(t)
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	site := certificate("site")
	server := must(loop.Listen(ctx, "127.0.0.1:0"))
	ok(t, server.UseTLS(must(NewServerTLS(TLSOptions{Certificates: []Certificate{{Chain: site}}}))))
	is(t, errOf(loop.DialTLS(ctx, server.Addr().String(), nil)), ErrAuth)
	is(t, errOf(NewClientTLS(TLSOptions{MinVersion: tls.VersionTLS11})), ErrRange)
	calling := must(loop.DialTLS(ctx, server.Addr().String(), must(NewClientTLS(TLSOptions{Trust: site, MaxVersion: tls.VersionTLS12}))))
	served := must(server.AcceptStream(ctx))
	equal(t, served.TLS().Version, tls.VersionTLS12)
	data := bytes.Repeat([]byte("0123456"), 300_000)
	go func() { calling.Write(data); calling.Close() }()
	if !bytes.Equal(must(io.ReadAll(served)), data) {
		t.Error("other bytes arrived")
	}
}
