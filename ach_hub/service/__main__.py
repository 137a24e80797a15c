"""Run by JupyterHub: python -m ach_hub.service STATE_FOLDER ADDRESS"""

import asyncio
import signal
import sys
from pathlib import Path

from .app import serve

# The hub stops us with SIGINT, which we inherit as ignored when it runs in the background.
signal.signal(signal.SIGINT, signal.SIG_DFL)
asyncio.run(serve(Path(sys.argv[1]), sys.argv[2]))
