"""Times one library's jobs, for as long as standard input asks for them.

A request is a line of JSON with a function's name and its arguments. That function sets a job up,
which is not timed, and returns it. The answer is the job's seconds, or why it cannot run here.
A job that returns a float has timed itself.
"""

import importlib
import json
import logging
import os
import sys
import timeit
import warnings
from collections.abc import Callable
from functools import lru_cache

from contest import MissingError

Job = Callable[[], object]
THREADS = len(os.sched_getaffinity(0))


# A contest's turns come one after another, and few of its entrants share a library.
@lru_cache(maxsize=4)
def job_for(request: str) -> Job:
    function, *arguments = json.loads(request)
    module, name = function.split(".")
    job: Job = getattr(importlib.import_module(module), name)(*arguments)
    return job


def seconds_of(job: Job) -> float:
    """A short job is repeated as nnet-bench does: the best of four runs of 0.15 s."""
    start = timeit.default_timer()
    result = job()
    seconds = timeit.default_timer() - start
    if isinstance(result, float):
        return result
    if seconds > 1:
        return seconds
    calls = max(int(0.15 / seconds), 1)
    return min(timeit.repeat(job, number=calls, repeat=4)) / calls


def main() -> None:
    warnings.simplefilter("ignore")
    logging.disable()
    # Libraries print as they like, so the answers get a descriptor of their own.
    with os.fdopen(os.dup(1), "w") as answers:
        os.dup2(2, 1)
        for request in sys.stdin:
            answer: float | str
            try:
                answer = seconds_of(job_for(request))
            except (ModuleNotFoundError, MissingError) as error:
                answer = str(error)
            print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
