// Hello answers every request with "Hello, World!" on 127.0.0.1:$PORT, from an http.Handler.
package main

import (
	"cmp"
	"io"
	"log"
	"net/http"
	"os"

	"sixphase"
)

func hello(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain")
	io.WriteString(w, "Hello, World!")
}

func main() {
	address := "127.0.0.1:" + cmp.Or(os.Getenv("PORT"), "8000")
	if err := sixphase.ListenAndServe(address, http.HandlerFunc(hello)); err != http.ErrServerClosed {
		log.Fatal(err)
	}
}
