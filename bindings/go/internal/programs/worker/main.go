// Worker does what tests/system/workers/cluster_worker.c describes.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"time"

	"sixphase"
)

var (
	ctx    = context.Background()
	loop   *sixphase.Loop
	member *sixphase.Member
)

func waitWhileExists(path string) {
	for _, err := os.Stat(path); err == nil; _, err = os.Stat(path) {
		time.Sleep(5 * time.Millisecond)
	}
}

func say(message any) {
	if member != nil {
		member.Send(ctx, message)
	}
}

func blockTheLoop() {
	say("blocking")
	waitWhileExists("block")
}

func handle(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/hold":
		say("holding")
		waitWhileExists("hold")
	case "/block":
		loop.Do(blockTheLoop)
	case "/crash":
		os.Exit(3)
	}
	body, _ := io.ReadAll(r.Body)
	fmt.Fprintf(w, "%d %s", os.Getpid(), body)
}

func join() {
	if member, _ = loop.Member(); member == nil {
		return
	}
	member.On("broadcast", func(args ...any) { say(args) })
	member.On("message", func(args ...any) {
		if args[0] == "shout" {
			member.Broadcast(ctx, "hello", os.Getpid())
		} else {
			say(args[0])
		}
	})
}

func main() {
	var err error
	if loop, err = sixphase.DefaultLoop(); err != nil {
		log.Fatal(err)
	}
	loop.Do(join)
	if err := sixphase.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), http.HandlerFunc(handle)); err != http.ErrServerClosed {
		log.Fatal(err)
	}
}
