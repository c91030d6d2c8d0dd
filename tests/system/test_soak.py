"""Twenty minutes of every protocol, with reloads and kills: memory and descriptors stay flat.

A replaced worker takes its leaks along, so lone servers get the same traffic beside the clusters.
SIXPHASE_SOAK sets another length, in seconds.
"""

import contextlib
import functools
import itertools
import os
import random
import signal
import statistics
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest
import traffic
from clusters import descriptors, free_port, is_running, wait_until
from command import until
from traffic import KIB, MIB, Target, children, memory

DURATION = float(os.environ.get("SIXPHASE_SOAK", 20 * 60))
STEPS_PER_SECOND = 20
SAMPLES = 120
UPSETS = 80
WORKERS = 2


class Subject:
    """A server under traffic, and the processes of it that last the whole time."""

    def __init__(self, target, lasting=None, workers=None, reload=None):
        self.target, self.workers, self.reload = target, workers, reload
        self.lasting = lasting or {"": target.pid}
        self.samples = {name: [] for name in self.lasting}
        self.failures = []
        self.steps = self.kills = self.reloads = 0
        # It is odd during a kill, which excuses the connections that were open at any time in it.
        self._era = 0

    def drive(self, done):
        chance = random.Random(1)
        kinds = [traffic.visit_http, traffic.visit_http2, traffic.visit_badly]
        kinds += [traffic.visit_websocket] * self.target.websockets
        visits = {}
        for kind in itertools.cycle(kinds):
            if done.wait(1 / STEPS_PER_SECOND):
                break
            if kind not in visits:
                visits[kind] = kind(self.target, chance), self._era
            visit, era = visits[kind]
            try:
                next(visit)
                self.steps += 1
            except Exception as error:
                del visits[kind]
                is_excused = era % 2 or era != self._era
                if not isinstance(error, StopIteration) and not is_excused:
                    self.failures.append(traceback.format_exc())
        for visit, _ in visits.values():
            visit.close()

    def upset(self, done):
        chance = random.Random(2)
        while not done.wait(DURATION / UPSETS):
            if self.reloads <= self.kills:
                self.reload()
                self.reloads += 1
                continue
            self._era += 1
            victim = chance.choice(self.settled_workers())
            os.kill(victim, signal.SIGKILL)
            wait_until(lambda victim=victim: not os.path.exists(f"/proc/{victim}"))
            self._era += 1
            self.kills += 1
            self.settled_workers()

    def settled_workers(self):
        return until(lambda: len(pids := self.workers()) == WORKERS and all(pids) and pids)

    def sample(self):
        for name, pid in self.lasting.items():
            self.samples[name].append(memory(pid))

    def descriptors(self):
        return {name: descriptors(pid) for name, pid in self.lasting.items()}


def cluster(target):
    def reload():
        count = target.command.output.count("reloaded")
        target.process.send_signal(signal.SIGHUP)
        until(lambda: target.command.output.count("reloaded") > count)

    return Subject(target, workers=functools.partial(children, target.pid), reload=reload)


def managed(ctl):
    port = free_port()
    command = traffic.language_command("c")
    ctl("start", *command, "--name", "app", "-i", WORKERS, env={"PORT": str(port)})
    wait_until(lambda: not traffic.refuses(port))
    lasting = {"daemon": ctl.daemon(), "primary": ctl.rows()[0]["sixctl"]["primary"]}
    target = Target(None, port)
    return Subject(target, lasting, ctl.pids, functools.partial(ctl, "reload", "app"))


@pytest.mark.slow
@pytest.mark.timeout(DURATION + 600)
def test_memory_and_descriptors_stay_flat(tmp_path, ctl):
    with contextlib.ExitStack() as stack:

        def serve(*flags, **options):
            flags = "--access-logfile", os.devnull, "--gzip", *flags
            return stack.enter_context(traffic.command_server(tmp_path, *flags, **options))

        subjects = {
            "cluster": cluster(serve("--workers", WORKERS)),
            "cluster with TLS": cluster(serve("--workers", WORKERS, tls=True)),
            "lone worker with TLS": Subject(serve(tls=True)),
            "sixctl": managed(ctl),
        }
        for name in traffic.LANGUAGES:
            subjects[name] = Subject(stack.enter_context(traffic.language_server(name)))
        for subject in subjects.values():
            assert subject.target.ask() == (200, traffic.HELLO)
        at_first = {name: subject.descriptors() for name, subject in subjects.items()}

        done = threading.Event()
        with ThreadPoolExecutor(2 * len(subjects)) as threads:
            jobs = [threads.submit(each.drive, done) for each in subjects.values()]
            jobs += [threads.submit(each.upset, done) for each in subjects.values() if each.reload]
            try:
                for _ in range(SAMPLES):
                    time.sleep(DURATION / SAMPLES)
                    for subject in subjects.values():
                        subject.sample()
            finally:
                done.set()
        for job in jobs:
            job.result()

        growths = {}
        for name, subject in subjects.items():
            print(f"{name}: {subject.steps} steps, {subject.reloads} reloads,", end=" ")
            print(f"{subject.kills} kills, {len(subject.failures)} failures")
            for part, samples in subject.samples.items():
                quarters = [
                    statistics.median_low(samples[start : start + SAMPLES // 4])
                    for start in range(0, SAMPLES, SAMPLES // 4)
                ]
                print(f"  KiB in each quarter: {[size // KIB for size in quarters]} {part}")
                # The first quarter fills the caches. Go's heap moves in larger steps.
                growths[name, part] = quarters[3] - quarters[1] - name.startswith("go") * 2 * MIB

        assert not [failure for each in subjects.values() for failure in each.failures[:2]]
        assert not {key: size for key, size in growths.items() if size > 256 * KIB}
        for name, subject in subjects.items():
            assert subject.steps > DURATION and all(map(is_running, subject.lasting.values()))
            if subject.reload:
                assert subject.kills and subject.settled_workers()
            before = at_first[name]
            until(
                lambda s=subject, b=before: all(n <= b[k] for k, n in s.descriptors().items()),
                lambda s=subject, b=before, n=name: f"{n}: {b} became {s.descriptors()}",
            )
