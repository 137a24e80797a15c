"""Makes keys and marks answers in this process, with IPython and no kernel, which is quick."""

import atexit
import contextlib
import json
import os

from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

from ach_hub.exercises import judging, scripts
from ach_hub.exercises.finding import find
from ach_hub.exercises.key import learn
from ach_hub.exercises.model import Report
from ach_hub.server.exercises.sheet import arming_code, report


def code(text, **metadata):
    return {"cell_type": "code", "source": text, "metadata": metadata}


def markdown(text):
    return {"cell_type": "markdown", "source": text, "metadata": {}}


def notebooks(*cells):
    """A lesson and its solution. Each cell is code, a whole cell, or an (exercise, answer) pair."""
    sides = [[x[side] if isinstance(x, tuple) else x for x in cells] for side in (0, 1)]
    return [[code(x) if isinstance(x, str) else x for x in side] for side in sides]


@contextlib.contextmanager
def shell_in(folder):
    settings = Config({"HistoryManager": {"enabled": False}})
    before, shell = os.getcwd(), InteractiveShell(config=settings)
    atexit.unregister(shell.atexit_operations)  # For a thousand shells, that takes minutes.
    shell.system = shell.system_piped
    shell.showtraceback = shell.showsyntaxerror = lambda *arguments, **options: None
    shell.displayhook.write_output_prompt = shell.displayhook.write_format_data = lambda *_: None
    os.chdir(folder)
    try:
        yield shell
    finally:
        os.chdir(before)
        shell.restore_sys_module_state()


def run_step(shell, step):
    if step["watch"] is not None:
        shell.run_cell(arming_code(step["watch"]), silent=True)
    with capture_output(display=False) as captured:
        result = shell.run_cell(step["source"])
    reply = {"status": "ok", "payload": shell.payload_manager.read_payload()}
    shell.payload_manager.clear_payload()
    if error := result.error_before_exec or result.error_in_exec:
        reply |= {"status": "error", "ename": type(error).__name__, "evalue": str(error)}
    streams = {"stdout": captured.stdout, "stderr": captured.stderr}
    outputs = [{"output_type": "stream", "name": n, "text": text} for n, text in streams.items()]
    if step["watch"] is not None:
        return Report.read(json.dumps(report(step, reply, outputs), allow_nan=False).encode())
    return None


def run(steps, folder):
    with shell_in(folder) as shell:
        return [*filter(None, [run_step(shell, step) for step in steps])]


class Lesson:
    def __init__(self, folder, lesson, solution, answers=None, card=""):
        self.folder, self.cells, self.card = folder, lesson, card
        self.plan = find(lesson, solution, answers)
        runs = [
            run(steps(self.plan), folder) for steps in (scripts.untouched, *[scripts.solved] * 2)
        ]
        key = learn(self.plan, *runs, card)
        self.key = type(key).read(key.model_dump_json().encode())

    def answered(self, *answers):
        """The lesson's cells, with these in its exercises. None leaves one untouched."""
        cells = [*self.cells]
        for exercise, answer in zip(self.plan.exercises, answers, strict=True):
            if answer is not None:
                cells[exercise.cell] = {**cells[exercise.cell], "source": answer}
        return cells

    def mark_cells(self, cells, card=None):
        steps = scripts.for_marking(self.plan, cells)
        card = self.card if card is None else card
        return [*judging.mark(self.key, steps, run(steps, self.folder), card).values()]

    def mark(self, *answers):
        return self.mark_cells(self.answered(*answers))

    def verdicts(self, *answers):
        return [result.verdict for result in self.mark(*answers)]
