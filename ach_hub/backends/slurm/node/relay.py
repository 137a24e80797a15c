"""Passes connections into and out of a container that has no network of its own."""

from __future__ import annotations

import contextlib
import os
import socket
import stat
import threading
import time
from collections.abc import Callable
from pathlib import Path

MOST_CONNECTIONS = 256  # at once, for each listener
CONNECT_SECONDS = 10


def in_background(work: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def serve(listener: socket.socket, handle: Callable[[socket.socket], object]) -> None:
    """Handle each connection in a thread of its own, from now until the job ends."""
    room = threading.Semaphore(MOST_CONNECTIONS)

    def one(client: socket.socket) -> None:
        try:
            with client, contextlib.suppress(OSError, ValueError):
                _tune(client)
                handle(client)
        finally:
            room.release()

    def accept_all() -> None:
        while room.acquire():
            try:
                in_background(one, listener.accept()[0])
            except (OSError, RuntimeError):  # out of descriptors or threads, for the moment
                room.release()
                time.sleep(0.1)

    in_background(accept_all)


def forward(listener: socket.socket, connect: Callable[[], socket.socket]) -> None:
    serve(listener, lambda client: splice(client, connect()))


def splice(client: socket.socket, target: socket.socket) -> None:
    """Copy both ways until both sides have finished. It closes `target`."""
    with target:
        back = in_background(_copy, target, client)
        _copy(client, target)
        back.join()


def connect_to(host: str, port: int) -> socket.socket:
    connection = socket.create_connection((host, port), CONNECT_SECONDS)
    connection.settimeout(None)
    _tune(connection)
    return connection


def connect_inside(path: Path) -> socket.socket:
    """Connect to a container's Unix socket. A link there could lead to any of the node's."""
    descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    connection = socket.socket(socket.AF_UNIX)
    try:
        if not stat.S_ISSOCK(os.fstat(descriptor).st_mode):
            raise OSError(f"{path} is no socket.")
        connection.connect(f"/proc/self/fd/{descriptor}")
    except OSError:
        connection.close()
        raise
    finally:
        os.close(descriptor)
    return connection


def _tune(connection: socket.socket) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)


def _copy(source: socket.socket, target: socket.socket) -> None:
    try:
        while data := source.recv(2**16):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)
    except OSError:
        for each in (source, target):  # That ends the other direction too.
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
