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
	p.loopFd = loopFd
	// Go polls only files that are non-blocking. On this one the flag has no other effect.
	syscall.SetNonblock(fd, true)
	p.file = os.NewFile(uintptr(fd), "sixphase loop")
	p.check = p.hasWork
	if p.conn, err = p.file.SyscallConn(); err == nil {
		err = p.file.SetReadDeadline(time.Time{})
	}
	return err
}

func (p *poller) close() { p.file.Close() }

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
	const readable = 1
	request := struct {
		fd              int32
		events, revents int16
	}{fd: p.loopFd, events: readable}
	var now syscall.Timespec
	count, _, _ := syscall.RawSyscall6(syscall.SYS_PPOLL, uintptr(unsafe.Pointer(&request)), 1,
		uintptr(unsafe.Pointer(&now)), 0, 0, 0)
	if idle := count == 0; idle != p.holdsLoop {
		operation := syscall.EPOLL_CTL_DEL
		if idle {
			operation = syscall.EPOLL_CTL_ADD
		}
		if syscall.EpollCtl(int(fd), operation, int(p.loopFd), &syscall.EpollEvent{Events: syscall.EPOLLIN}) != nil {
			// Parking now could be for ever, so turn again.
			return true
		}
		p.holdsLoop = idle
	}
	return count != 0
}

// wake ends the present wait or the next, with no system call.
func (p *poller) wake() {
	if !p.woken.Load() && !p.woken.Swap(true) && p.parked.Load() {
		p.file.SetReadDeadline(longAgo)
	}
}
