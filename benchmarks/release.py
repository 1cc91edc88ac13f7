"""Timing an earlier release of leanon, which runs in a Python of its own."""

import pickle
import subprocess
import sys
from pathlib import Path
from typing import Any

from measures import seconds_of


class Release:
    def __init__(self, python: Path) -> None:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process: Any = subprocess.Popen([python, __file__], **pipes)

    def load(self, *arguments: Any, **options: Any) -> None:
        """Send the arguments of `leanon.importance`, and let it compile."""
        self._ask((arguments, options))

    def seconds(self) -> float:
        return self._ask(None)

    def _ask(self, call: Any) -> float:
        pickle.dump(call, self._process.stdin)
        self._process.stdin.flush()
        return float(self._process.stdout.readline())


def serve() -> None:
    import leanon

    call = None
    while sys.stdin.buffer.peek():
        arguments, options = call = pickle.load(sys.stdin.buffer) or call
        run = seconds_of(lambda a=arguments, o=options: leanon.importance(*a, **o))
        print(run(), flush=True)


if __name__ == "__main__":
    serve()
