"""Run by JupyterHub: python -m ach_hub.service STATE_FOLDER ADDRESS"""

import asyncio
import contextlib
import sys
from pathlib import Path

from .app import serve

with contextlib.suppress(KeyboardInterrupt):
    asyncio.run(serve(Path(sys.argv[1]), sys.argv[2]))
