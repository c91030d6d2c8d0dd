package sixphase

// Loop health: lag, utilisation, and a watchdog for a blocked loop.

import (
	"fmt"
	"log"
	"os"
	"reflect"
	"runtime"
	"strings"
	"time"

	raw "sixphase/internal/generated"
)

// A Monitor measures a loop, from when it is made or reset until it is closed. It never keeps the
// loop running.
type Monitor struct{ Handle }

// LoopStats are a monitor's figures. Lag is how late its timer fires.
type LoopStats struct {
	Samples                 int
	MinLag, MaxLag, MeanLag time.Duration
	Idle, Busy              time.Duration
}

// Utilization returns the share of the time that the loop was busy.
func (s LoopStats) Utilization() float64 { return float64(s.Busy) / float64(max(s.Busy+s.Idle, 1)) }

// NewMonitor makes a monitor that takes a sample each period, which is at least a millisecond.
func (l *Loop) NewMonitor(period time.Duration) (*Monitor, error) {
	return create(l, "make", "a monitor", func(out *pointer) int32 {
		return raw.MonitorNew(l.object, nanoseconds(period), out)
	}, func(object pointer) *Monitor {
		m := new(Monitor)
		l.adopt(&m.Handle, m, object)
		return m
	})
}

// Stats returns the figures so far.
func (m *Monitor) Stats() (stats LoopStats) {
	m.with("", func() error {
		get := func(figure int32) time.Duration { return time.Duration(raw.MonitorGet(m.object, figure)) }
		stats = LoopStats{
			int(get(raw.MONITOR_SAMPLES)), get(raw.MONITOR_LAG_MIN_NS), get(raw.MONITOR_LAG_MAX_NS),
			get(raw.MONITOR_LAG_MEAN_NS), get(raw.MONITOR_IDLE_NS), get(raw.MONITOR_BUSY_NS),
		}
		return nil
	})
	return stats
}

// Lag returns the lag that percentile percent of the samples do not pass.
func (m *Monitor) Lag(percentile float64) (lag time.Duration, err error) {
	err = m.do("get", "a percentile", func() int32 {
		ns := raw.MonitorLag(m.object, percentile)
		lag = time.Duration(max(ns, 0))
		return int32(min(ns, 0))
	})
	return lag, err
}

// Reset forgets all that was measured so far.
func (m *Monitor) Reset() error {
	return m.do("reset", "a monitor", func() int32 { return raw.MonitorReset(m.object) })
}

// A Watchdog reports a callback that has run too long, while it is still running. Once the loop
// runs again it emits "blocked" (nanoseconds, phase int, serving string, skipped int).
type Watchdog struct{ Handle }

// WatchdogOptions are the settings of a [Watchdog].
type WatchdogOptions struct {
	Threshold time.Duration // How long a callback may run: 1 s.
	Quiet     time.Duration // The least time between two reports: 10 s. A negative one is none.
	// Report gets each report on the watchdog's thread. The loop is blocked, so of its methods only
	// Post and Stop return soon. If Report and Log are nil, reports go to the standard logger.
	Report func(Blockage)
	// Log gets the library's own line for each report, which starts with LogPrefix.
	Log       *os.File
	LogPrefix string
}

// A Blockage is a report of a [Watchdog].
type Blockage struct {
	Running  time.Duration
	Phase    Phase
	Serving  string // What [Loop.Serving] last said.
	Skipped  int    // Slow callbacks since the last report that Quiet kept from having one.
	Callback string // The function and its place, as in "main.tick (/src/main.go:12)".
	Stack    string // Of the goroutine that is running it.
}

func (b Blockage) String() string {
	text := fmt.Sprintf("the loop has been blocked for %v in the %v phase", b.Running.Round(time.Millisecond), b.Phase)
	if b.Callback != "" {
		text += " by " + b.Callback
	}
	if b.Serving != "" {
		text += ", serving " + b.Serving
	}
	return strings.TrimSpace(text + "\n" + b.Stack)
}

// NewWatchdog starts the loop's watchdog, of which it can have one.
func (l *Loop) NewWatchdog(o WatchdogOptions) (*Watchdog, error) {
	if o.Report == nil && o.Log == nil {
		o.Report = func(b Blockage) { log.Print("sixphase: ", b) }
	}
	report := &callback{call: func(args []value) int32 {
		// Nothing may unwind into the watchdog's thread.
		defer func() {
			if p := recover(); p != nil {
				log.Printf("sixphase: a watchdog's report panicked: %v", p)
			}
		}()
		if o.Report != nil {
			b := Blockage{Running: time.Duration(args[0].bits), Phase: Phase(args[1].bits), Serving: args[2].text(), Skipped: args[3].integer()}
			b.Callback, b.Stack = l.claim.describeRunning()
			o.Report(b)
		}
		return raw.OK
	}}
	w, err := create(l, "make", "a watchdog", func(out *pointer) int32 {
		return report.lend(func(user uint64) int32 { return raw.WatchdogNew(l.object, user, out) })
	}, func(object pointer) *Watchdog {
		w := new(Watchdog)
		l.adopt(&w.Handle, w, object)
		return w
	})
	if err != nil {
		return nil, err
	}
	if err := w.with("set", func() error { return w.configure(o) }); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (w *Watchdog) configure(o WatchdogOptions) error {
	err := apply(w.object, raw.WatchdogSet, []setting{
		{"Threshold", raw.WATCHDOG_THRESHOLD_NS, int64(o.Threshold)},
		{"Quiet", raw.WATCHDOG_QUIET_NS, int64(o.Quiet)},
	})
	if err != nil || o.Log == nil {
		return err
	}
	return withDescriptor(o.Log, "log to", func(fd int32) int32 { return raw.WatchdogLogTo(w.object, fd, o.LogPrefix) })
}

// The most of all goroutines' stacks that is searched for the blocked one.
const maxStackDump = 64 << 20

// describeRunning names the user's callback that is running, and finds its goroutine's stack.
func (c *claim) describeRunning() (name, stack string) {
	running := c.running.Load()
	if running == nil || running.origin == nil {
		return "", ""
	}
	function := runtime.FuncForPC(reflect.ValueOf(running.origin).Pointer())
	if function == nil {
		return "", ""
	}
	file, line := function.FileLine(function.Entry())
	name = fmt.Sprintf("%s (%s:%d)", strings.TrimSuffix(function.Name(), "-fm"), file, line)
	dump := make([]byte, 1<<20)
	size := runtime.Stack(dump, true)
	for size == len(dump) && size < maxStackDump {
		dump = make([]byte, 4*size)
		size = runtime.Stack(dump, true)
	}
	// A stack shows each call's arguments, and the callback is the receiver of invoke.
	frame := fmt.Sprintf("(*callback).invoke(%p", running)
	for goroutine := range strings.SplitSeq(string(dump[:size]), "\n\n") {
		if strings.Contains(goroutine, frame) {
			return name, goroutine
		}
	}
	return name, ""
}

// Serving says that the running callback now begins a new piece of work, such as "job" "42". That
// starts the watchdog's clock again, and appears in its report.
func (l *Loop) Serving(kind, name string) error {
	return l.do("label", "work", func() int32 { return raw.LoopServing(l.object, bytesOf(kind), bytesOf(name)) })
}
