"""The first thing to run in a container. Its standard input is a socket to the job's program.

A container's variables come this way, because Apptainer would pass them through a shell.
"""

import json
import os
import signal
import socket
import sys

# These name paths outside the container, or put "Apptainer>" in the place of a terminal's prompt.
APPTAINERS = ("APPTAINER", "SINGULARITY", "PS1", "PROMPT_COMMAND")


def become_program() -> None:
    """Hand out a listening socket for each port that leads outside, and then run the command."""
    with socket.socket(fileno=os.dup(0)) as channel, channel.makefile("rb") as lines:
        order = json.loads(lines.readline())
        listeners = [socket.create_server(("127.0.0.1", port)) for port in order["ports"]]
        socket.send_fds(channel, [b"."], [each.fileno() for each in listeners])
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGTERM):  # They are ignored so far.
        signal.signal(number, signal.SIG_DFL)
    own = {k: v for k, v in os.environ.items() if not k.startswith(APPTAINERS)}
    os.chdir(order["variables"]["HOME"])
    try:
        os.execvpe(order["command"][0], order["command"], own | order["variables"])
    except OSError as error:
        sys.exit(f"Can't run {order['command'][0]}: {error.strerror}.")
