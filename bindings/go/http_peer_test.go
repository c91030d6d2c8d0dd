package sixphase

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
)

func TestOnlyAListedPeerNamesItsClientByTheProxyProtocol(t *testing.T) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { io.WriteString(w, r.RemoteAddr) })
	request := "PROXY TCP4 192.0.2.1 192.0.2.2 5000 80\r\n" + head("GET /")
	listed := dial(t, serve(t, &Server{Handler: handler, ProxyProtocolFrom: []string{"192.0.2.9", "127.0.0.0/8"}}))
	equal(t, listed.send(request).answer(), "200 192.0.2.1:5000")
	equal(t, listed.send(head("GET /")).answer(), "200 192.0.2.1:5000")
	stranger := dial(t, serve(t, &Server{Handler: handler, ProxyProtocolFrom: []string{"192.0.2.9"}}))
	equal(t, stranger.send(request).answer(), "400 Bad Request")
}

func TestARequestKeepsItsPeerWhenTheConnectionClosesInItsTurn(t *testing.T) {
	// The preface, empty settings and a GET. The answer to the settings meets the reset.
	const frames = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + "\x00\x00\x00\x04\x00\x00\x00\x00\x00" +
		"\x00\x00\x06\x01\x05\x00\x00\x00\x01\x82\x87\x84\x01\x01h"
	site, seen := certificate("site"), make(chan string, 1)
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "a.test", NextProtos: []string{"h2"}, MaxVersion: tls.VersionTLS12}
	config.RootCAs.AppendCertsFromPEM([]byte(site))
	for _, secure := range []bool{false, true} {
		s := &Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			<-r.Context().Done()
			seen <- fmt.Sprint(r.TLS != nil, r.RemoteAddr)
		})}
		if secure {
			s.TLS = must(NewServerTLS(TLSOptions{Certificates: []Certificate{{Chain: site}}}))
		}
		plain := must(net.Dial("tcp", serve(t, s))).(*net.TCPConn)
		var client io.Writer = plain
		if secure {
			client = tls.Client(plain, config)
			ok(t, client.(*tls.Conn).Handshake())
		}
		// The loop stands still meanwhile, and then finds the request and the reset together.
		ok(t, s.Loop.Do(func() {
			must(io.WriteString(client, frames))
			plain.SetLinger(0)
			plain.Close()
		}))
		equal(t, receive(t, seen), fmt.Sprint(secure, plain.LocalAddr().String()))
	}
}
