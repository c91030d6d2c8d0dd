package sixphase

import (
	"context"
	"fmt"
	"os"
	"syscall"

	raw "sixphase/internal/generated"
)

// A Command is what to run, and how. No shell is involved.
type Command struct {
	// Path is the program, which without a slash is looked for on the child's PATH. An empty one is
	// the running program, with the arguments that it was given.
	Path string
	// Args are the arguments, without the program's name.
	Args []string
	// Dir is the folder that the child starts in. A relative Path is found from there.
	Dir string
	// Env is added to the parent's environment, less UnsetEnv, or with EmptyEnv to none.
	Env      map[string]string
	UnsetEnv []string
	EmptyEnv bool

	Stdin, Stdout, Stderr Stdio

	Channel bool // Give the child a [Channel].
	Session bool // Start a session, out of reach of the terminal's signals.
	Outlive bool // Leave the child running when its Process is closed.
}

// Stdio is where a standard descriptor of a child leads. Its zero value is the parent's own.
type Stdio struct {
	place int32
	file  *os.File
}

var (
	StdioNull   = Stdio{place: raw.STDIO_NULL}   // To /dev/null.
	StdioPipe   = Stdio{place: raw.STDIO_PIPE}   // To a stream of the [Process].
	StdioStdout = Stdio{place: raw.STDIO_STDOUT} // For Stderr only: to wherever Stdout leads.
)

// StdioFile leads to a duplicate of file.
func StdioFile(file *os.File) Stdio { return Stdio{file: file} }

func (c *Command) stdio() [3]Stdio { return [...]Stdio{c.Stdin, c.Stdout, c.Stderr} }

func (c *Command) name() string {
	if c == nil || c.Path == "" {
		return "this program"
	}
	return c.Path
}

// lend calls use with the six_command of c, or with nil if c is.
func (c *Command) lend(use func(command pointer) error) error {
	if c == nil {
		return use(nil)
	}
	var command pointer
	if status := raw.CommandNew(orNull(c.Path), &command); status < 0 {
		return failure(status, "run", c.name())
	}
	defer raw.ObjectRelease(command)
	if err := c.describe(command); err != nil {
		return err
	}
	return use(command)
}

func (c *Command) describe(command pointer) (err error) {
	check := func(status int32, op, subject string) {
		if err == nil {
			err = failure(status, op, subject)
		}
	}
	for _, argument := range c.Args {
		check(raw.CommandAddArgument(command, argument), "pass", "an argument")
	}
	for _, name := range c.UnsetEnv {
		check(raw.CommandSetEnv(command, name, raw.Null), "unset", name)
	}
	for name, text := range c.Env {
		check(raw.CommandSetEnv(command, name, text), "set the variable", name)
	}
	if c.Dir != "" {
		check(raw.CommandSetCwd(command, c.Dir), "start in", c.Dir)
	}
	check(raw.CommandSetFlags(command, flag(c.Channel, raw.SPAWN_CHANNEL)|flag(c.EmptyEnv, raw.SPAWN_EMPTY_ENV)|
		flag(c.Session, raw.SPAWN_SESSION)|flag(c.Outlive, raw.SPAWN_OUTLIVE)), "set", "the flags")
	for fd, stdio := range c.stdio() {
		lead := func(target int32) int32 { return raw.CommandSetStdio(command, int32(fd), target) }
		if stdio.file != nil && err == nil {
			err = withDescriptor(stdio.file, "redirect to", lead)
		} else if stdio.place != 0 {
			check(lead(stdio.place), "redirect", fmt.Sprint("descriptor ", fd))
		}
	}
	return err
}

// A Process is a running child. It emits "exit" (code, signal int) and then "close".
//
// Closing it, or its loop, kills the child.
type Process struct {
	Handle
	// The pipes and the channel that its command asked for, or nil. They outlast the child, and are
	// the caller's to close.
	Stdin, Stdout, Stderr *Stream
	Channel               *Channel
	Pid                   int
	exit                  *ExitStatus
}

// An ExitStatus is how a process ended: with a code, or else by a signal and with the code -1.
type ExitStatus struct {
	Code   int
	Signal syscall.Signal
}

// Success reports whether it exited by itself with 0.
func (s ExitStatus) Success() bool { return s == ExitStatus{} }

func (s ExitStatus) String() string {
	if s.Signal != 0 {
		return "signal: " + s.Signal.String()
	}
	return fmt.Sprint("exit status ", s.Code)
}

// recordExit keeps the arguments of "exit" in *place.
func (h *Handle) recordExit(place **ExitStatus) {
	h.listen("exit", func(args []value) {
		*place = &ExitStatus{args[0].integer(), syscall.Signal(args[1].integer())}
		h.notify()
	})
}

func (h *Handle) waitForExit(ctx context.Context, place **ExitStatus) (ExitStatus, error) {
	if err := h.until(ctx, nil, "wait", func() error { return notYetIf(*place == nil) }); err != nil {
		return ExitStatus{Code: -1}, err
	}
	return **place, nil
}

// Spawn starts a child, with every signal at its default action.
func (l *Loop) Spawn(c Command) (p *Process, err error) {
	err = c.lend(func(command pointer) (err error) {
		p, err = create(l, "run", c.name(), func(out *pointer) int32 { return raw.Spawn(l.object, command, out) },
			func(object pointer) *Process {
				p := l.newProcess(object)
				var channel pointer
				if raw.ProcessChannel(object, &channel) >= 0 {
					p.Channel = l.newChannel(channel)
				}
				return p
			})
		return err
	})
	return p, err
}

func (l *Loop) newProcess(object pointer) *Process {
	p := &Process{Pid: int(raw.ProcessPid(object))}
	l.adopt(&p.Handle, p, object)
	p.recordExit(&p.exit)
	for fd, place := range []**Stream{&p.Stdin, &p.Stdout, &p.Stderr} {
		var stream pointer
		if raw.ProcessStream(object, int32(fd), &stream) >= 0 {
			*place = l.newStream(stream)
		}
	}
	return p
}

// Wait waits for the child to exit. A failing status is no error.
func (p *Process) Wait(ctx context.Context) (ExitStatus, error) { return p.waitForExit(ctx, &p.exit) }

// Signal sends the child a signal, which never reaches a later process with the same id.
func (p *Process) Signal(signal syscall.Signal) error { return p.kill(signal, false) }

// SignalGroup sends a signal to the whole process group of a child that has a Session.
func (p *Process) SignalGroup(signal syscall.Signal) error { return p.kill(signal, true) }

func (p *Process) kill(signal syscall.Signal, group bool) error {
	return p.do("signal", "a child", func() int32 { return raw.ProcessKill(p.object, narrow(int(signal)), group) })
}
