"""Forking needs a process with no threads, so these run in one of their own."""

import os
import subprocess
import sys

import pytest

from meshlos.cores import core_count

pytestmark = pytest.mark.skipif(sys.platform != "linux" or core_count() < 2, reason="forks only on Linux, with cores")


def output_of(program, *arguments):
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", program, *map(str, arguments)], capture_output=True, text=True, env=environment
    )
    return done.stdout + done.stderr


def test_forks_give_the_answers_that_one_process_does(samples):
    program = """
import sys, meshlos
from meshlos.comparison import bench
from meshlos.cores import process_count
bench.PAIRS_WORTH_SHARING, scene = 0, meshlos.load(sys.argv[1])
def ask():
    if sys.argv[2] == "map":
        found = meshlos.sight_map(scene, "M1", rules="mcp", cell_mm=50)
        return list(zip(found.places_mm.tolist(), found.outcomes.tolist(), found.seen.tolist()))
    return meshlos.compare(scene, rules=["mcp", "firefight"])
forked, shared = process_count() > 1, ask()
import threading; threading.Thread(target=threading.Event().wait, daemon=True).start()
print(forked, process_count(), shared == ask(), len(shared) > 50)
"""
    for question in ("map", "compare"):
        assert output_of(program, samples / "skirmish.json", question) == "True 1 True True\n"


@pytest.mark.parametrize(
    ("fault", "message"),
    [("raise InputError('bad share')", "InputError: bad share"), ("os._exit(9)", "was stopped before it finished")],
)
def test_a_fork_that_fails_is_an_error_and_never_half_an_answer(fault, message):
    program = f"""
import os
from meshlos.cores import in_processes
from meshlos.errors import InputError
def work(share, progress):
    if share:
        {fault}
print(in_processes(work, [0, 1], print))
"""
    assert message in output_of(program).splitlines()[-1]
