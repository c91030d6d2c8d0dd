"""Runs scenarios on the Python binding."""

import functools
import sys
import warnings

import sixphase
from sixphase.stream import Stream


class Scenario:
    def __init__(self, steps):
        self.steps = steps
        self.trace = []
        self.scheduled = {}
        self.emitter = sixphase.EventEmitter()
        self.block = functools.cache(self.make_block)

    def make_block(self, name):
        calls = 0

        def call(*args):
            nonlocal calls
            calls += 1
            number = str(calls)
            self.trace.append(f"{name}({args[0]})" if args else name)
            for owner, when, *step in self.steps:
                if (owner, when) == (name, number):
                    self.take(*step)

        return call

    def take(self, *step):
        emitter, block = self.emitter, self.block
        adders = {
            "on": emitter.on,
            "once": emitter.once,
            "prepend": emitter.prepend_listener,
            "prepend_once": emitter.prepend_once_listener,
            "off": emitter.off,
        }
        match step:
            case "timeout", key, ms, name:
                self.scheduled[key] = sixphase.set_timeout(block(name), int(ms) / 1000)
            case "interval", key, ms, name:
                self.scheduled[key] = sixphase.set_interval(block(name), int(ms) / 1000)
            case "immediate", key, name:
                self.scheduled[key] = sixphase.set_immediate(block(name))
            case (("cancel" | "ref" | "unref" | "refresh") as method, key):
                if key in self.scheduled:
                    getattr(self.scheduled[key], method)()
            case "tick", name:
                sixphase.next_tick(block(name))
            case "io", name:
                writer, reader = Stream.pair()
                reader.on("data", lambda _: (writer.close(), reader.close(), block(name)()))
                writer.write(b"x")
            case "close", name:
                stream, other = Stream.pair()
                stream.on("close", lambda *_: block(name)())
                stream.close()
                other.close()
            case "log", word:
                self.trace.append(word)
            case operation, event, name if operation in adders:
                adders[operation](event, block(name))
            case (("clear" | "clear_all"), *event):
                emitter.remove_all_listeners(*event)
            case "emit", event, word:
                try:
                    self.trace.append("heard" if emitter.emit(event, word) else "unheard")
                except sixphase.UnhandledError:
                    self.trace.append("unhandled")
            case "count", event:
                self.trace.append(f"count={emitter.listener_count(event)}")
            case ("names",):
                self.trace.append("names=" + ",".join(emitter.event_names()))
            case "limit", limit:
                emitter.max_listeners = int(limit)
            case _:
                sys.exit(f"unknown step {step}")

    def run(self):
        warnings.simplefilter("always")
        warnings.showwarning = lambda *_: self.trace.append("warning")
        sixphase.set_immediate(self.block("main"))
        sixphase.run()
        print(*self.trace)


for text in sys.stdin.read().split("run\n")[:-1]:
    Scenario([line.split() for line in text.splitlines()]).run()
