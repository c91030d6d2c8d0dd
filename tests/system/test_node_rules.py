"""Random programs leave the same trace on the core as on a real Node."""

import json
import random
import subprocess

import sixphase

# A program is a list of steps. A step may name one of the callbacks, each a program of its own.
NODE = """
const run = ([main, bodies]) => new Promise((resolve) => {
  const emitter = new (require("events"))().setMaxListeners(0), trace = [];
  let fuel = 150, waiting = 0;
  const callbacks = bodies.map((body, number) => (...args) => {
    // For a "once" listener, "removeListener" is sometimes given Node's own wrapper.
    const shown = args.map((a) => typeof a == "string" ? a : callbacks.indexOf(a.listener ?? a));
    trace.push(`${number}(${shown})`);
    perform(body);
  });
  const later = (schedule, callback) => {
    waiting++;
    schedule(() => { callback(); if (!--waiting) resolve(trace); });
  };
  const perform = (steps) => {
    for (const [step, event, number] of steps) {
      if (fuel-- <= 0) return;
      if (step == "emit") trace.push(emitter.emit(event));
      else if (step == "tick") later(process.nextTick, callbacks[number]);
      else if (step == "immediate") later(setImmediate, callbacks[number]);
      else if (step == "removeAllListeners") emitter[step](event);
      else emitter[step](event, callbacks[number]);
      trace.push(emitter.eventNames().map((name) => name + emitter.listenerCount(name)).join());
    }
  };
  later(setImmediate, () => perform(main));
});
Promise.all(JSON.parse(require("fs").readFileSync(0)).map(run))
  .then((traces) => console.log(JSON.stringify(traces)));
"""

METHODS = {
    "on": "on",
    "once": "once",
    "prependListener": "prepend_listener",
    "prependOnceListener": "prepend_once_listener",
    "off": "off",
}
STEPS = [*METHODS, "removeAllListeners", "tick", "immediate", "emit", "emit", "emit"]
ACTORS = 5


def make_program(seed):
    chance = random.Random(seed)

    def steps(count):
        return [
            (chance.choice(STEPS), chance.choice("ab"), chance.randrange(ACTORS))
            for _ in range(count)
        ]

    # The last callback only watches.
    watch = [("on", event, ACTORS) for event in ("newListener", "removeListener")]
    bodies = [steps(chance.randrange(4)) for _ in range(ACTORS)]
    return watch[: seed % 3] + steps(25), [*bodies, []]


def run_here(main, bodies):
    emitter, trace, fuel = sixphase.EventEmitter(), [], iter(range(150))
    emitter.max_listeners = 0

    def make_callback(number):
        def callback(*args):
            shown = [a if isinstance(a, str) else str(callbacks.index(a)) for a in args]
            trace.append(f"{number}({','.join(shown)})")
            perform(bodies[number])

        return callback

    def perform(steps):
        for (step, event, number), _ in zip(steps, fuel, strict=False):
            if step == "emit":
                trace.append(emitter.emit(event))
            elif step == "tick":
                sixphase.next_tick(callbacks[number])
            elif step == "immediate":
                sixphase.set_immediate(callbacks[number])
            elif step == "removeAllListeners":
                emitter.remove_all_listeners(event)
            else:
                getattr(emitter, METHODS[step])(event, callbacks[number])
            names = emitter.event_names()
            trace.append(",".join(f"{name}{emitter.listener_count(name)}" for name in names))

    callbacks = [make_callback(number) for number in range(len(bodies))]
    sixphase.set_immediate(perform, main)
    sixphase.run()
    return trace


def test_emitters_ticks_and_immediates_behave_as_nodes():
    programs = [make_program(seed) for seed in range(300)]
    node = subprocess.run(
        ["node", "-e", NODE], input=json.dumps(programs), capture_output=True, text=True, check=True
    )
    for seed, (program, expected) in enumerate(zip(programs, json.loads(node.stdout), strict=True)):
        assert run_here(*program) == expected, f"seed {seed}"
