"""Run by JupyterHub: python -m ach_hub.service STATE_FOLDER ADDRESS"""

import asyncio
import sys
from pathlib import Path

from ..base.processes import end_with_hub
from .app import serve

end_with_hub()  # Its successor needs the port.
asyncio.run(serve(Path(sys.argv[1]), sys.argv[2]))
