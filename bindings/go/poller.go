package sixphase

// Parking a goroutine on a loop's descriptor, in Go's own poller.

import (
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

type poller struct {
	// What Go polls: an epoll instance that holds the loop's descriptor, unless the loop is busy.
	// Each packet would then wake a thread of Go's that has nothing to do.
	file      *os.File
	loopFd    int32
	holdsLoop bool
	conn      syscall.RawConn
	// Set by wake, and cleared before each turn.
	woken  atomic.Bool
	parked atomic.Bool
	// The method value of hasWork, which is made once.
	check func(fd uintptr) bool
	// Whether the goroutine has parked in this wait.
	waited bool
	lingering
}

var longAgo = time.Unix(1, 0)

// duplicate returns a copy of fd that children do not inherit.
func duplicate(fd int) (int, error) {
	copied, _, errno := syscall.Syscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_DUPFD_CLOEXEC, 3)
	if errno != 0 {
		return -1, failure(int32(CodeOf(errno)), "duplicate", "a descriptor")
	}
	return int(copied), nil
}

func (p *poller) open(loopFd int32) error {
	fd, err := syscall.EpollCreate1(syscall.EPOLL_CLOEXEC)
	if err != nil {
		return failure(int32(CodeOf(err.(syscall.Errno))), "poll", "a loop")
	}
	if err := p.openAlarm(); err != nil {
		syscall.Close(fd)
		return err
	}
	p.loopFd = loopFd
	// Go polls only files that are non-blocking. On this one the flag has no other effect.
	syscall.SetNonblock(fd, true)
	p.file = os.NewFile(uintptr(fd), "sixphase loop")
	p.check, p.stay = p.hasWork, p.stayInKernel
	if p.conn, err = p.file.SyscallConn(); err == nil {
		err = p.file.SetReadDeadline(time.Time{})
	}
	return err
}

func (p *poller) close() {
	// This waits for whoever is using conn, and so the alarm.
	p.file.Close()
	p.alarmFile.Close()
}

// wait returns when the descriptor is readable, after timeout unless that is negative, or on wake.
func (p *poller) wait(timeout time.Duration) {
	if p.woken.Load() {
		return
	}
	var deadline time.Time
	if timeout > 0 {
		deadline = time.Now().Add(timeout)
	}
	p.file.SetReadDeadline(deadline)
	p.parked.Store(true)
	if p.waited = false; !p.woken.Load() {
		p.conn.Read(p.check)
	}
	p.parked.Store(false)
}

// Go's poller reports only changes, so what the last turn left has to be asked for.
func (p *poller) hasWork(fd uintptr) bool {
	if p.waited {
		return true
	}
	p.waited = true
	ready, _ := readable(p.loopFd, -1, &syscall.Timespec{})
	// If this fails, parking could be for ever, so turn again.
	return !p.holdLoop(fd, !ready) || ready
}

func (p *poller) holdLoop(epoll uintptr, hold bool) (ok bool) {
	if hold != p.holdsLoop && setMember(epoll, p.loopFd, hold) {
		p.holdsLoop = hold
	}
	return hold == p.holdsLoop
}

// setMember adds fd to an epoll instance, or removes it.
func setMember(epoll uintptr, fd int32, member bool) (ok bool) {
	operation := syscall.EPOLL_CTL_DEL
	if member {
		operation = syscall.EPOLL_CTL_ADD
	}
	return syscall.EpollCtl(int(epoll), operation, int(fd), &syscall.EpollEvent{Events: syscall.EPOLLIN}) == nil
}

// readable waits for either descriptor, and takes a signal for the first. The scheduler counts the
// wait as computing, so it must be brief.
func readable(first, second int32, timeout *syscall.Timespec) (isFirst, isSecond bool) {
	const pollIn = 1
	requests := [...]struct {
		fd              int32
		events, revents int16
	}{{fd: first, events: pollIn}, {fd: second, events: pollIn}}
	_, _, errno := syscall.RawSyscall6(syscall.SYS_PPOLL, uintptr(unsafe.Pointer(&requests)), uintptr(len(requests)),
		uintptr(unsafe.Pointer(timeout)), 0, 0, 0)
	return errno != 0 || requests[0].revents != 0, requests[1].revents != 0
}

// wake ends the present wait or the next, with no system call. It reports whether the goroutine
// lingers instead, which only the loop's descriptor ends.
func (p *poller) wake() (lingers bool) {
	if p.woken.Load() || p.woken.Swap(true) {
		return false
	}
	if p.parked.Load() {
		p.file.SetReadDeadline(longAgo)
	}
	return p.inKernel.Load()
}
