"""EventEmitter: Node's rules, and Python's objects."""

import asyncio
import gc
import json
import random
import subprocess
import sys
import threading
import warnings
import weakref

import pytest

import sixphase
from sixphase import EventEmitter

NODE = """
const {EventEmitter} = require("events");
const steps = JSON.parse(require("fs").readFileSync(0));
const emitter = new EventEmitter().setMaxListeners(0), log = [];
const listeners = [0, 1, 2, 3].map((n) => (...args) => {
  log.push([n, args.map((x) => (typeof x == "function" ? listeners.indexOf(x.listener ?? x) : x))]);
  if (n == 3) emitter.off("a", listeners[0]);
});
for (const [method, event, n] of steps) {
  if (method == "emit") log.push(emitter.emit(event, n));
  else if (method == "removeAllListeners") emitter.removeAllListeners(event);
  else emitter[method](event, listeners[n]);
  log.push([emitter.eventNames(), emitter.listeners(event).map((x) => listeners.indexOf(x))]);
}
console.log(JSON.stringify(log));
"""
METHODS = {
    "on": "on",
    "once": "once",
    "off": "off",
    "prependListener": "prepend_listener",
    "prependOnceListener": "prepend_once_listener",
}


def test_random_programs_behave_as_in_node():
    chance = random.Random(7)
    steps = [["on", "newListener", 1], ["on", "removeListener", 2]] + [
        [
            chance.choice([*METHODS, "emit", "emit", "off", "removeAllListeners"]),
            chance.choice("abc"),
            chance.randrange(4),
        ]
        for _ in range(2000)
    ]
    emitter, log = EventEmitter(), []
    emitter.max_listeners = 0

    def make(n):
        def listener(*args):
            log.append([n, [listeners.index(x) if callable(x) else x for x in args]])
            if n == 3:
                emitter.off("a", listeners[0])

        return listener

    listeners = [make(n) for n in range(4)]
    for method, event, n in steps:
        if method == "emit":
            log.append(emitter.emit(event, n))
        elif method == "removeAllListeners":
            emitter.remove_all_listeners(event)
        else:
            getattr(emitter, METHODS[method])(event, listeners[n])
        log.append([emitter.event_names(), [listeners.index(x) for x in emitter.listeners(event)]])

    node = subprocess.check_output(["node", "-e", NODE], input=json.dumps(steps), text=True)
    assert log == json.loads(node)


@pytest.mark.parametrize("count", [0, 1, 8, 9, 100])
def test_arguments_keep_their_identity_and_their_counts(count):
    args = [[n] for n in range(count)]
    seen = []
    emitter = EventEmitter().on("x", lambda *got: seen.append([id(each) for each in got]))
    before = [sys.getrefcount(each) for each in args]
    assert emitter.emit("x", *args)
    assert seen == [[id(each) for each in args]]
    assert [sys.getrefcount(each) for each in args] == before


def test_subclass_needs_no_call_to_super_and_bound_methods_can_be_removed():
    class Door(EventEmitter):
        def __init__(self, name):
            self.heard = [name]

        def hear(self, sound):
            self.heard.append(sound)

    door = Door("front")
    door.on("knock", door.hear).emit("knock", 1)
    assert door.listener_count("knock", door.hear) == 1
    assert not door.off("knock", door.hear).emit("knock", 2)
    assert door.heard == ["front", 1]


def test_cycle_through_a_listener_is_collected():
    emitter = EventEmitter()
    emitter.on("x", emitter.emit)
    alive = weakref.ref(emitter)
    del emitter
    gc.collect()
    assert alive() is None


def test_listener_is_freed_with_its_emitter_and_after_its_one_call():
    first, second = (lambda: None), (lambda: None)
    emitter = EventEmitter().on("x", first).once("x", second)
    first, second = weakref.ref(first), weakref.ref(second)
    emitter.emit("x")
    assert (first() is None, second() is None) == (False, True)
    del emitter
    assert first() is None


def test_exception_stops_the_emit_and_keeps_its_traceback():
    calls = []

    def fail():
        raise KeyError("x")

    emitter = EventEmitter().on("outer", lambda: emitter.emit("inner")).on("inner", fail)
    emitter.on("outer", lambda: calls.append("later"))
    with pytest.raises(KeyError) as caught:
        emitter.emit("outer")
    assert caught.traceback[-1].name == "fail"
    assert calls == []


def test_error_without_a_listener_is_raised():
    seen = []
    emitter, error = EventEmitter().on("errorMonitor", seen.append), OSError("broken")
    with pytest.raises(OSError, match="broken") as caught:
        emitter.emit("error", error)
    assert caught.value is error is seen[0]
    with pytest.raises(sixphase.UnhandledError, match="'text'"):
        emitter.emit("error", "text")
    assert emitter.on("error", seen.append).emit("error", error)


def test_eleventh_listener_warns_once_and_points_at_the_caller():
    emitter = EventEmitter()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(15):
            emitter.on("x", print)
    (warning,) = caught
    assert warning.category is sixphase.MaxListenersExceededWarning
    assert str(warning.message).startswith("11 listeners of 'x'")
    assert warning.filename == __file__


def test_endless_recursion_is_an_exception():
    emitter = EventEmitter()
    emitter.on("x", lambda: emitter.emit("x"))
    with pytest.raises((RecursionError, sixphase.Error)):
        emitter.emit("x")


def test_bad_arguments_are_named():
    emitter = EventEmitter()
    with pytest.raises(TypeError, match="must be callable, not int"):
        emitter.on("x", 5)
    with pytest.raises(TypeError, match="name is a str, not bytes"):
        emitter.emit(b"x")
    with pytest.raises(ValueError, match="null character"):
        emitter.on("a\0b", print)
    with pytest.raises(TypeError, match="takes no arguments"):
        EventEmitter(5)
    with pytest.raises(ValueError, match="negative"):
        emitter.max_listeners = -1


def test_threads_take_turns():
    emitter, calls = EventEmitter(), []

    @emitter.on("x")
    def count(n):
        calls.append(n)

    def emit_many():
        for n in range(2000):
            emitter.emit("x", n)

    threads = [threading.Thread(target=emit_many) for _ in range(4)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert len(calls) == 8000


@pytest.mark.parametrize("run", [sixphase.run, asyncio.run])
def test_coroutine_listener_runs_as_a_task_and_fails_into_error(run):
    async def main():
        emitter = EventEmitter()

        @emitter.on("divide")
        async def divide(n):
            await asyncio.sleep(0)
            emitter.emit("result", 6 // n)

        emitter.emit("divide", 2)
        assert await emitter.wait_for("result") == (3,)
        emitter.emit("divide", 0)
        with pytest.raises(ZeroDivisionError):
            await emitter.wait_for("result")
        assert emitter.event_names() == ["divide"]

    run(main())


def test_failing_coroutine_listener_of_error_ends_the_run():
    async def fail(*_):
        raise LookupError("again")

    EventEmitter().on("x", fail).on("error", fail).emit("x")
    with pytest.raises(LookupError, match="again"):
        sixphase.run()
