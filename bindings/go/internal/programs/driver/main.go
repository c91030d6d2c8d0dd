// Driver runs the scenarios of tests/conformance.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"time"

	"sixphase"
)

type scenario struct {
	steps     [][]string
	trace     []string
	loop      *sixphase.Loop
	emitter   *sixphase.Emitter
	calls     map[string]int
	listeners map[string]*sixphase.Listener
	timers    map[string]sixphase.Timer
}

var listenerFlags = map[string]sixphase.ListenerFlag{
	"on": 0, "once": sixphase.Once, "prepend": sixphase.Prepend, "prepend_once": sixphase.Once | sixphase.Prepend,
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func (s *scenario) add(word string) { s.trace = append(s.trace, word) }

func (s *scenario) call(name, entry string) {
	s.add(entry)
	s.calls[name]++
	number := strconv.Itoa(s.calls[name])
	for _, step := range s.steps {
		if step[0] == name && step[1] == number {
			s.take(step[2], step[3:])
		}
	}
}

func (s *scenario) block(name string) func() { return func() { s.call(name, name) } }

func (s *scenario) listener(name string) *sixphase.Listener {
	if s.listeners[name] == nil {
		s.listeners[name] = sixphase.NewListener(func(args ...any) { s.call(name, fmt.Sprintf("%s(%s)", name, args[0])) })
	}
	return s.listeners[name]
}

func (s *scenario) take(operation string, args []string) {
	switch operation {
	case "timeout":
		s.timers[args[0]] = must(s.loop.SetTimeout(must(time.ParseDuration(args[1]+"ms")), s.block(args[2])))
	case "interval":
		s.timers[args[0]] = must(s.loop.SetInterval(must(time.ParseDuration(args[1]+"ms")), s.block(args[2])))
	case "immediate":
		s.timers[args[0]] = must(s.loop.SetImmediate(s.block(args[1])))
	case "cancel":
		s.timers[args[0]].Stop()
	case "ref", "unref":
		s.timers[args[0]].SetRef(operation == "ref")
	case "refresh":
		s.timers[args[0]].Refresh()
	case "tick":
		check(s.loop.NextTick(s.block(args[0])))
	case "io":
		writer, reader, err := s.loop.StreamPair()
		check(err)
		must(reader.On("data", func(...any) { writer.Abort(); reader.Abort(); s.block(args[0])() }))
		must(writer.Write([]byte("x")))
	case "close":
		stream, other, err := s.loop.StreamPair()
		check(err)
		must(stream.On("close", func(...any) { s.block(args[0])() }))
		check(errors.Join(stream.Close(), other.Close()))
	case "log":
		s.add(args[0])
	default:
		s.takeOnEmitter(operation, args)
	}
}

func (s *scenario) takeOnEmitter(operation string, args []string) {
	switch operation {
	case "on", "once", "prepend", "prepend_once":
		check(s.emitter.Add(args[0], s.listener(args[1]), listenerFlags[operation]))
	case "off":
		must(s.emitter.Off(args[0], s.listener(args[1])))
	case "clear", "clear_all":
		check(s.emitter.RemoveAllListeners(args...))
	case "emit":
		switch heard, err := s.emitter.Emit(args[0], args[1]); {
		case errors.Is(err, sixphase.ErrUnhandled):
			s.add("unhandled")
		case must(heard, err):
			s.add("heard")
		default:
			s.add("unheard")
		}
	case "count":
		s.add(fmt.Sprint("count=", s.emitter.ListenerCount(args[0])))
	case "names":
		s.add("names=" + strings.Join(s.emitter.EventNames(), ","))
	case "limit":
		check(s.emitter.SetMaxListeners(must(strconv.Atoi(args[0]))))
	default:
		log.Fatal("unknown operation ", operation)
	}
}

func run(steps [][]string) {
	s := &scenario{
		steps: steps, loop: must(sixphase.NewLoop()), emitter: must(sixphase.NewEmitter()),
		calls: map[string]int{}, listeners: map[string]*sixphase.Listener{}, timers: map[string]sixphase.Timer{},
	}
	defer s.loop.Close()
	defer s.emitter.Close()
	s.emitter.SetLeakWarning(func(string) { s.add("warning") })
	must(s.loop.SetImmediate(s.block("main")))
	check(s.loop.Run(context.Background()))
	fmt.Println(strings.Join(s.trace, " "))
}

func main() {
	var steps [][]string
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if lines.Text() == "run" {
			run(steps)
			steps = nil
		} else {
			steps = append(steps, strings.Fields(lines.Text()))
		}
	}
}
