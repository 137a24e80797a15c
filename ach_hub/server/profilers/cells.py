"""Runs inside a kernel that a profiler has launched, and takes a turn for each profiled cell.

The magics `%%ncu` and `%%nsys` belong to other packages, which may register them at any time.
"""

import contextlib
import functools
import json
import os
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any

from .arguments import reads_counters
from .turn import ProfilingTurn


def enter_kernel(shell: Any, settings: str) -> None:
    """`settings` are from the wrapper, with the PYTHONSTARTUP that ours took the place of."""
    given = json.loads(settings)
    turns = CellTurns(given["tool"], given["locks_clocks"])
    (_around_every_cell if given["every_cell"] else _around_the_magic)(shell, turns)
    os.environ["PYTHONSTARTUP"] = given["startup"]
    if os.path.isfile(given["startup"]):
        shell.safe_execfile(given["startup"], shell.user_ns)


class CellTurns:
    def __init__(self, tool: str, locks_clocks: bool) -> None:
        self.tool, self._locks_clocks = tool, locks_clocks
        self._current: ProfilingTurn | None = None
        self._interrupting = threading.Lock()

    def is_needed_by(self, magic: str, line: str) -> bool:
        options = line.replace('"', "").replace("'", "").split()
        return magic == self.tool and (magic == "ncu" or reads_counters(magic, ["start", *options]))

    @contextlib.contextmanager
    def take(self) -> Iterator[None]:
        if self._current:  # A magic runs its body as a cell within the cell.
            yield
            return
        with contextlib.closing(ProfilingTurn(self._say, self._locks_clocks)) as turn:
            turn.wait()
            try:
                self._current = turn
                turn.hold(functools.partial(self._give_way, turn))
                yield
            finally:
                with self._interrupting:
                    self._current = None
                turn.free_clocks(reset=True)  # ncu would keep them locked until the kernel ends.

    def _give_way(self, turn: ProfilingTurn, limit: float) -> None:
        with self._interrupting:
            if self._current is turn:
                self._say(
                    f"Interrupting this cell: it has kept a classmate waiting for {limit:.0f} "
                    "seconds. Your variables are kept. Profile less in one cell."
                )
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

    def _say(self, text: str) -> None:
        print(f"{self.tool}: {text}", file=sys.stderr, flush=True)


def _around_the_magic(shell: Any, turns: CellTurns) -> None:
    run_cell_magic = shell.run_cell_magic

    def turn_for(magic_name: str, line: str, cell: str) -> contextlib.AbstractContextManager[None]:
        expanded = shell.var_expand(line, depth=2) if magic_name == "nsys" else line
        needed = turns.is_needed_by(magic_name, expanded)
        return turns.take() if needed else contextlib.nullcontext()

    # IPython looks for a magic's $variables in its caller first, so this one has no plain names.
    def call(_turn_for: Any, _run: Any, /, *_arguments: str, **_named: str) -> Any:
        with _turn_for(*_arguments, **_named):
            return _run(*_arguments, **_named)

    shell.run_cell_magic = functools.partial(call, turn_for, run_cell_magic)


def _around_every_cell(shell: Any, turns: CellTurns) -> None:
    run_ast_nodes = shell.run_ast_nodes

    async def run_in_turn(*arguments: Any, result: Any = None, **options: Any) -> Any:
        try:
            with turns.take():
                return await run_ast_nodes(*arguments, result=result, **options)
        except KeyboardInterrupt as interrupt:  # As IPython would. Raised, it gets no reply.
            shell.showtraceback()
            if result:
                result.error_before_exec = interrupt
            return True

    shell.run_ast_nodes = run_in_turn
