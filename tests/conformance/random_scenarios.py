"""Seeded scenarios. Node leaves a timer's order against an immediate to the clock, so no scenario
has both, and all of a scenario's timers have one delay."""

import random


def scheduling(rng, kind):
    """A tree of callbacks, each of which is scheduled once."""
    steps, blocks = [], ["main"]
    for number in range(rng.randrange(5, 40)):
        parent, name = rng.choice(blocks), f"b{number}"
        steps.append(f"{parent} 1 " + rng.choice([f"tick {name}", f"{kind.format(name)} {name}"]))
        blocks.append(name)
        if rng.random() < 0.25:
            steps.append(f"{rng.choice(blocks)} 1 cancel {rng.choice(blocks)}")
    return steps, blocks


def immediates(rng):
    steps, blocks = scheduling(rng, "immediate {}")
    # Node defines no order between two closes, so there is one.
    steps += [
        f"{rng.choice(blocks)} 1 close closed",
        "closed 1 tick after",
        "closed 1 immediate z z",
    ]
    steps += [f"{rng.choice(blocks)} 1 unref {rng.choice(blocks)}" for _ in range(2)]
    return steps


def timers(rng):
    return scheduling(rng, "timeout {} 1")[0]


def emitter(rng):
    events, blocks = ["e", "f", "error"], ["a", "b", "c", "d"]

    def operation():
        event, block = rng.choice(events), rng.choice(blocks)
        adding = rng.choice(["on", "on", "once", "prepend", "prepend_once"])
        choices = {
            f"{adding} {event} {block}": 8,
            f"emit {event} {rng.randrange(100)}": 6,
            f"off {event} {block}": 3,
            f"count {event}": 1,
            "names": 1,
            f"clear {event}": 0.5,
            "clear_all": 0.1,
        }
        return rng.choices(list(choices), list(choices.values()))[0]

    # These two only watch: what a change made inside them does is an accident of Node's code.
    steps = [f"main 1 limit {rng.randrange(5)}"]
    steps += [
        f"main 1 on {name} {name}"
        for name in ("newListener", "removeListener")
        if rng.random() < 0.5
    ]
    steps += [f"main 1 {operation()}" for _ in range(30)]
    steps += [f"{rng.choice(blocks)} {rng.randrange(1, 5)} {operation()}" for _ in range(20)]
    return steps


def generate(count):
    """Returns `count` scenarios of each kind, by name."""
    return {
        f"{make.__name__} {seed}": make(random.Random(seed))
        for make in (immediates, timers, emitter)
        for seed in range(count)
    }
