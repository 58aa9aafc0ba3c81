"""From the start of a process to its first reply."""

import resource
import subprocess
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from tests.benchmarks.speed.figures import against_baseline, interleaved, middle, p99, table, target
from tests.benchmarks.speed.lab import Lab
from tests.benchmarks.speed.servers import (
    BASELINE,
    CROWDED,
    EVERY,
    FASTMCP,
    FLOOR,
    LOGGED_IN,
    NEW_PROJECT,
    TOOLBARN,
    Running,
    Sample,
    Server,
    start,
)
from tests.support.command import TOOLBARN as COMMAND

STARTS = 9
TARGETED = (TOOLBARN, BASELINE, CROWDED)
SNAPSHOT = {"AWS_LAMBDA_INITIALIZATION_TYPE": "snap-start"}
RESTORED, FIRST_LIST, HELP = "toolbarn, restored copy", "toolbarn, to tools/list", "toolbarn --help"


def cold(lab: Lab) -> None:
    more = {FIRST_LIST: partial(first, lab, TOOLBARN, lab.plain(), Running.list_tools), HELP: _help}
    samples = _compare(lab, "secrets in the environment", lab.plain(), (*EVERY, CROWDED, NEW_PROJECT), more)
    ours = middle(samples[TOOLBARN], "lifetime_cpu")
    target(f"with {CROWDED.variant} against without", middle(samples[CROWDED], "lifetime_cpu") / ours, 1.03)
    target("against FastMCP", ours / middle(samples[FASTMCP], "lifetime_cpu"), 0.7)
    target("--help against a cold start", middle(samples[HELP], "lifetime_cpu") / ours, 0.15)


def deployed(lab: Lab) -> None:
    servers = tuple(server for server in (*EVERY, LOGGED_IN) if server != FLOOR)
    _compare(lab, "with Secrets Manager and TLS", lab.deployed(), servers, {})


def _compare(
    lab: Lab, title: str, settings: dict[str, str], servers: tuple[Server, ...], more: dict[str, Callable[[], Sample]]
) -> dict[Server | str, list[Sample]]:
    with start(lab, TOOLBARN, settings | SNAPSHOT) as snapshot:
        snapshot.add_task()  # waits until the snapshot is ready
        takers = {server: partial(first, lab, server, settings, Running.add_task) for server in servers}
        # Those behind a target start more often, since one start varies by a tenth or more.
        again = {(each, turn): takers[each] for each in servers if each in TARGETED for turn in (2, 3)}
        samples = interleaved(STARTS, takers | again | {RESTORED: snapshot.add_task} | more)
    for key in again:
        samples[key[0]] += samples.pop(key)
    starts = {server: samples[server] for server in servers}
    rows = [
        [
            key,
            middle(taken, "lifetime_cpu"),
            p99(taken, "lifetime_cpu"),
            against_baseline(starts, key, "lifetime_cpu") if key in starts else "",
            middle(taken, "wall"),
            middle(taken, "mib") if key in starts else "",
        ]
        for key, taken in samples.items()
    ]
    header = ["server", "CPU ms", "p99", "× baseline", "elapsed ms", "MiB"]
    table(f"Cold start to the first add_task, {title} ({STARTS} rounds)", header, rows)
    print()
    target("against the baseline", against_baseline(starts, TOOLBARN, "lifetime_cpu"), 0.8)
    restored = middle(samples[RESTORED], "lifetime_cpu") / middle(samples[TOOLBARN], "lifetime_cpu")
    target("a restored copy against a cold start", restored, 0.05)
    target("MiB after a cold call", middle(samples[TOOLBARN], "mib"), 105)
    return samples


def first(lab: Lab, server: Server, settings: Mapping[str, str], ask: Callable[[Running], Sample]) -> Sample:
    began = time.perf_counter()
    with start(lab, server, settings) as running:
        return replace(ask(running), wall=(time.perf_counter() - began) * 1000)


def _help() -> Sample:
    began, cpu = time.perf_counter(), _cpu_of_children()
    assert "serve" in subprocess.check_output([COMMAND, "--help"], text=True)
    cpu = (_cpu_of_children() - cpu) * 1000
    return Sample(cpu, (time.perf_counter() - began) * 1000, cpu, mib=0)


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
