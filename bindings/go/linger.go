package sixphase

// Waiting for the next request in the kernel, while requests follow each other closely.
//
// When a process's last goroutine parks, the runtime's monitor thread goes to sleep, and the next
// request has to wake it. That costs half as much again as the request.

import (
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

const (
	// Other goroutines get their network events after each spell. With one processor that is the
	// longest that they wait, and it is also the resolution of the runtime's timers.
	spell = time.Millisecond
	// A spell that ends fewer waits than this is a waste.
	minWaits = 4
	// The chances that are passed up after a wasted spell double each time, between these.
	minPenalty, maxPenalty = 16, 4096
)

// All but inKernel belongs to the holder of the loop's baton.
type lingering struct {
	// A timerfd that ends the spell. A timeout for each wait would cost more than parking does.
	alarm     int32
	alarmFile *os.File
	inSpell   bool
	inKernel  atomic.Bool
	// The method value of stayInKernel, and its result.
	stay func(epoll uintptr)
	due  bool

	waits, toPass, penalty int
}

func (g *lingering) openAlarm() error {
	const monotonic = 1
	fd, _, errno := syscall.RawSyscall(syscall.SYS_TIMERFD_CREATE, monotonic, syscall.O_CLOEXEC, 0)
	if errno != 0 {
		return failure(int32(CodeOf(errno)), "poll", "a loop")
	}
	g.alarm, g.alarmFile = int32(fd), os.NewFile(fd, "sixphase alarm")
	return nil
}

// linger stands in for wait, if it returns true. It is for when no handler could be kept waiting.
func (p *poller) linger(timeout time.Duration) bool {
	if p.toPass > 0 {
		p.toPass--
		return false
	}
	// The wait may span the end of one spell and the whole of the next.
	for timeout < 0 || timeout > 2*spell {
		if p.due = false; p.conn.Control(p.stay) != nil || p.inSpell {
			return p.due
		}
		if p.waits < minWaits {
			p.penalty = min(max(2*p.penalty, minPenalty), maxPenalty)
			p.toPass = p.penalty
			// Time has passed, so the timeout is to be taken anew.
			return true
		}
		p.penalty /= 2
		p.letOthersPoll()
		runtime.Gosched()
	}
	return false
}

func (p *poller) stayInKernel(epoll uintptr) {
	if !p.inSpell {
		setting := struct{ period, delay syscall.Timespec }{delay: syscall.NsecToTimespec(int64(spell))}
		_, _, errno := syscall.RawSyscall6(syscall.SYS_TIMERFD_SETTIME, uintptr(p.alarm), 0,
			uintptr(unsafe.Pointer(&setting)), 0, 0, 0)
		if p.waits = 0; errno != 0 {
			return
		}
	}
	p.holdLoop(epoll, false)
	over := false
	p.inKernel.Store(true)
	if p.due = p.woken.Load(); !p.due {
		p.due, over = readable(p.loopFd, p.alarm, nil)
	}
	p.inKernel.Store(false)
	p.inSpell = !over
	p.waits++
}

// letOthersPoll parks on the alarm, which has rung. So the runtime polls, but does not go idle.
func (p *poller) letOthersPoll() {
	p.file.SetReadDeadline(time.Time{})
	added := false
	p.conn.Read(func(epoll uintptr) (done bool) {
		done = added || !setMember(epoll, p.alarm, true)
		added = true
		return done
	})
	p.conn.Control(func(epoll uintptr) { setMember(epoll, p.alarm, false) })
}
