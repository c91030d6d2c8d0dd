// Hello on fasthttp, with the work that it can be told to leave out left out.
package main

import (
	"log"
	"os"

	"github.com/valyala/fasthttp"
)

func hello(ctx *fasthttp.RequestCtx) {
	ctx.SetContentType("text/plain")
	ctx.WriteString("Hello, World!")
}

func main() {
	server := fasthttp.Server{Handler: hello, NoDefaultServerHeader: true, DisableHeaderNamesNormalizing: true}
	log.Fatal(server.ListenAndServe("127.0.0.1:" + os.Getenv("PORT")))
}
