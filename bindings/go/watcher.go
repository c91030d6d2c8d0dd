package sixphase

import (
	"syscall"

	raw "sixphase/internal/generated"
)

// A Watcher emits "readable" and "writable" in each poll phase for as long as they hold.
type Watcher struct{ Handle }

// Readiness is what a [Watcher] waits for. An error or a hang-up counts as both.
type Readiness uint32

const (
	Readable Readiness = raw.READABLE
	Writable Readiness = raw.WRITABLE
)

// NewWatcher watches a duplicate of the descriptor of source, which is made non-blocking.
func (l *Loop) NewWatcher(source syscall.Conn, wanted Readiness) (*Watcher, error) {
	return createFrom(l, "watch", source, func(fd int32, out *pointer) int32 {
		return raw.WatcherNew(l.object, fd, uint32(wanted), out)
	}, func(object pointer) *Watcher {
		w := new(Watcher)
		l.adopt(&w.Handle, w, object)
		return w
	})
}

// Set changes what it waits for. With 0 it does not keep the loop running.
func (w *Watcher) Set(wanted Readiness) error {
	return w.do("change", "a watcher", func() int32 { return raw.WatcherSet(w.object, uint32(wanted)) })
}
