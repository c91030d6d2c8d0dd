// Native answers every request with "Hello, World!" on 127.0.0.1:$PORT, and allocates nothing.
package main

import (
	"cmp"
	"log"
	"net/http"
	"os"

	"sixphase"
)

func hello(x sixphase.Exchange) {
	x.AddHeader("content-type", "text/plain")
	x.WriteString("Hello, World!")
}

func main() {
	address := "127.0.0.1:" + cmp.Or(os.Getenv("PORT"), "8000")
	if err := sixphase.ListenAndServeNative(address, hello); err != http.ErrServerClosed {
		log.Fatal(err)
	}
}
