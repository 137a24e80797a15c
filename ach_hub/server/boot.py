"""Starts a learner's server, or one of its helpers, on the image's own Python."""

import os
import shutil
import sys

HERE = os.path.dirname(os.path.abspath(__file__))
ROOT = os.path.dirname(os.path.dirname(HERE))


def find_packages() -> None:
    sys.path[:] = [entry for entry in sys.path if entry != HERE]
    if os.path.isdir(os.path.join(ROOT, "lib", "jupyterhub")):
        # In a container. The image's packages come before those that we lend it.
        sys.path[:] = [ROOT, *sys.path, os.path.join(ROOT, "lib")]


def check_image() -> None:
    """Fail on an image that can't work, and leave bytecode for the read-only runtime."""
    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit(f"Its Python is {sys.version.split()[0]}.")
    if not shutil.which("git"):
        sys.exit("It has no git on PATH.")
    sys.dont_write_bytecode = False
    from ach_hub.base.imports import skip_slow_extras

    skip_slow_extras()
    import jupyterhub.singleuser  # noqa: F401
    import jupyterlab

    import ach_hub.server.extension
    import ach_hub.server.gpu_memory.cells
    import ach_hub.server.hub_imports
    import ach_hub.server.packages.layer
    import ach_hub.server.profilers.cells
    import ach_hub.server.profilers.child
    import ach_hub.server.profilers.collection
    import ach_hub.server.profilers.wrapper
    import ach_hub.server.spare.door
    import ach_hub.server.spare.loading
    import ach_hub.server.start
    import ach_hub.server.warming  # noqa: F401

    if int(jupyterlab.__version__.split(".")[0]) != 4:
        sys.exit(f"Its JupyterLab is {jupyterlab.__version__}.")
    print(sys.executable)


def leave_account() -> None:
    """Write the account's files into the runtime, from where a pod mounts them."""
    from pathlib import Path

    from ach_hub.server.account import account_files

    tables = (Path("/etc", name).read_text(errors="replace") for name in ("passwd", "group"))
    Path(ROOT, "etc").mkdir(exist_ok=True)
    for name, data in account_files(*tables).items():
        Path(ROOT, name).write_bytes(data)


def collect(plan: str) -> None:
    import json

    from ach_hub.workspace.collection import collected

    with open(plan) as file:
        sys.stdout.buffer.writelines(collected(**json.load(file)))


if __name__ == "__main__":
    find_packages()
    if sys.argv[1:2] == ["--check"]:
        check_image()
        if "--account" in sys.argv:
            leave_account()
    elif sys.argv[1:2] == ["--collect"]:
        collect(sys.argv[2])
    elif sys.argv[1:2] == ["--lab-assets"]:
        from ach_hub.server.lab_assets import pack

        pack(sys.stdout.buffer)
    elif sys.argv[1:2] == ["--profiler"]:
        sys.path.append(ROOT)
        from ach_hub.server.profilers.wrapper import run

        run(sys.argv[2], sys.argv[3:])
    elif sys.argv[1:2] == ["--notebook"]:
        from ach_hub.server.validation.notebook import execute

        execute(*sys.argv[2:])
    elif sys.argv[1:2] == ["--steps"]:
        from ach_hub.server.validation.steps import execute_steps

        execute_steps(*sys.argv[2:])
    elif sys.argv[1:2] == ["--trial"]:
        from ach_hub.server.start import start_trial

        del sys.argv[1]
        start_trial()
    else:
        from ach_hub.server.start import start

        start()
