package sixphase

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestFilesAndCompression(t *testing.T) {
	dir, text := t.TempDir(), strings.Repeat("text", 50000)
	path := filepath.Join(dir, "a.txt")
	ok(t, os.WriteFile(path, []byte(text), 0o600))
	address := serve(t, &Server{
		GzipLevel: 1,
		Mounts:    []Mount{{Prefix: "/files", Dir: dir, Index: "a.txt", MaxAge: time.Minute}},
		Native: func(e Exchange) {
			e.AddHeader("Cache-Control", "private")
			e.AddHeader("Empty", "")
			e.Write(e.Query())
			if e.SendFile(dir) == nil || e.SendFile(path) != nil {
				e.Abort()
			}
		},
	})
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	for _, c := range []struct {
		target, part, body, caching string
		packed                      bool
	}{
		{"/files/", "", text, "max-age=60", true},
		{"/files/a.txt", "bytes=1-", text[1:], "max-age=60", false},
		{"/other", "", text, "private", true},
		{"/other", "bytes=-2", "xt", "private", false},
		{"/other?first", "", "first" + text, "private", false},
	} {
		request := must(http.NewRequest("GET", "http://"+address+c.target, nil))
		if c.part != "" {
			request.Header.Set("Range", c.part)
		}
		response := must(client.Do(request))
		sameBytes(t, must(io.ReadAll(response.Body)), []byte(c.body))
		equal(t, response.Header.Get("Cache-Control"), c.caching)
		equal(t, response.Uncompressed, c.packed)
	}
	missing := &Server{Addr: "127.0.0.1:0", Mounts: []Mount{{Prefix: "/", Dir: filepath.Join(dir, "none")}}}
	is(t, missing.ListenAndServe(), os.ErrNotExist)
}
