// Package sixphase is the Go binding of libsixphase: Node.js's event loop, emitter, thread pool,
// HTTP server and cluster manager, without JavaScript.
//
// [ListenAndServe] serves any [net/http.Handler], alone or as a worker of a [Cluster]. Everything
// else belongs to a [Loop].
//
// # Goroutines
//
// Every method is safe to call from any goroutine. A loop runs one callback at a time, and a call
// from another goroutine takes its turn between the loop's own. So a callback must not wait for a
// goroutine that is calling its loop; [Loop.Post] is the call that never waits.
//
// A method that waits for the loop, as most with a context do, fails with [ErrBusy] inside a
// callback of that loop. HTTP handlers are not callbacks: each has a goroutine, and may block.
package sixphase
