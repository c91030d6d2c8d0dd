"""Every language orders callbacks and events as Node does."""

import subprocess

import pytest
import random_scenarios
from languages import DRIVERS, HERE, ORACLE, chosen


def read_written():
    scenarios, traces = {}, {}
    for path in sorted((HERE / "scenarios").glob("*.txt")):
        for line in path.read_text().splitlines():
            if line.startswith("= "):
                name = line[2:]
                scenarios[name] = []
            elif line.startswith("> "):
                traces[name] = line[2:]
            elif line and not line.startswith("#"):
                scenarios[name].append(line)
    return scenarios, traces


WRITTEN, TRACES = read_written()
RANDOM = random_scenarios.generate(200)


def drive(command, scenarios):
    text = "".join("\n".join([*steps, "run\n"]) for steps in scenarios.values())
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=100)
    assert (done.returncode, done.stderr) == (0, "")
    return dict(zip(scenarios, done.stdout.splitlines(), strict=True))


def assert_same(scenarios, traces, expected):
    for name, steps in scenarios.items():
        assert traces[name] == expected[name], "\n".join([name, *steps])


@pytest.fixture(scope="module")
def oracle():
    return drive(ORACLE, RANDOM)


@pytest.mark.parametrize("driver", [pytest.param(ORACLE, id="node"), *chosen(DRIVERS)])
def test_written_scenarios(driver):
    assert_same(WRITTEN, drive(driver, WRITTEN), TRACES)


@pytest.mark.parametrize("driver", chosen(DRIVERS))
def test_random_scenarios(driver, oracle):
    assert_same(RANDOM, drive(driver, RANDOM), oracle)
