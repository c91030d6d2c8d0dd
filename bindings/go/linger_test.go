package sixphase

import (
	"io"
	"net/http"
	"runtime"
	"sync"
	"syscall"
	"testing"
)

func TestAWakeReachesALingeringLoop(t *testing.T) {
	l, _ := testLoop(t)
	must(l.RunNoWait())
	equal(t, l.poller.inKernel.Swap(true), false)
	l.poller.woken.Store(false)
	l.wake()
	ready, _ := readable(l.poller.loopFd, -1, &syscall.Timespec{})
	equal(t, ready, true)
}

func TestAnIdleLoopLingersLessAndLess(t *testing.T) {
	l, _ := testLoop(t)
	must(l.RunNoWait())
	for _, penalty := range []int{minPenalty, 2 * minPenalty} {
		// A signal ends a wait early.
		for l.poller.toPass == 0 {
			equal(t, l.poller.linger(-1), true)
		}
		equal(t, l.poller.toPass, penalty)
		for range penalty {
			equal(t, l.poller.linger(-1), false)
		}
	}
}

// The clients need Go's poller, on the processor that the loop lingers on and takes short batches for.
func TestOneProcessorServesClientsOfItsOwn(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	address := serveFunc(t, func(w http.ResponseWriter, r *http.Request) { io.WriteString(w, r.URL.Path) })
	for _, clients := range []int{1, 8 * shortBatch} {
		var all sync.WaitGroup
		for range clients {
			c := dial(t, address)
			all.Add(1)
			go func() {
				defer all.Done()
				for range 1000 / clients {
					equal(t, c.send(head("GET /again")).answer(), "200 /again")
				}
			}()
		}
		all.Wait()
	}
}
