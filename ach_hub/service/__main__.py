"""Run by JupyterHub: python -m ach_hub.service STATE_FOLDER ADDRESS"""

import asyncio
import contextlib
import gc
import resource
import sys
from pathlib import Path

from ..base.processes import end_with_hub
from .app import serve

end_with_hub()  # Its successor needs the port.
# Each server keeps a connection open, and many systems begin with a limit of 1,024 files.
_, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
with contextlib.suppress(ValueError):  # The kernel's own limit is lower.
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
# By default, a large class's records would be searched for cycles every few seconds.
gc.freeze()
gc.set_threshold(20_000)
asyncio.run(serve(Path(sys.argv[1]), sys.argv[2]))
