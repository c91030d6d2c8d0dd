// Cluster serves on 127.0.0.1:$PORT from two workers. SIGHUP reloads them, and SIGTERM stops them.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"net/http"
	"os"

	"sixphase"
)

func primary() error {
	loop, err := sixphase.NewLoop()
	if err != nil {
		return err
	}
	defer loop.Close()
	cluster, err := loop.NewCluster(sixphase.ClusterOptions{Main: true})
	if err != nil {
		return err
	}
	cluster.On("log", func(args ...any) { log.Print(args[1]) })
	if err := cluster.Scale(2); err != nil {
		return err
	}
	return loop.Run(context.Background())
}

// join tells the primary this worker's language whenever something is broadcast.
func join(loop *sixphase.Loop) {
	if member, err := loop.Member(); err == nil {
		member.On("broadcast", func(...any) { member.Send(context.Background(), "Go") })
	}
}

func worker() error {
	loop, err := sixphase.DefaultLoop()
	if err != nil {
		return err
	}
	loop.Do(func() { join(loop) })
	http.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "Hello from worker", sixphase.WorkerID())
	})
	return sixphase.ListenAndServe("127.0.0.1:"+cmp.Or(os.Getenv("PORT"), "8000"), nil)
}

func main() {
	run := primary
	if sixphase.WorkerID() != 0 {
		run = worker
	}
	if err := run(); err != nil && err != http.ErrServerClosed {
		log.Fatal(err)
	}
}
