"""Tells the service whenever the hub deletes a token. JupyterHub has no hook for that."""

import asyncio
from typing import Any

import aiohttp
from jupyterhub import orm
from jupyterhub.httpclient import fetch
from sqlalchemy import event
from sqlalchemy.orm import Session, object_session
from tornado.ioloop import IOLoop
from traitlets.log import get_logger

OWNERS = "ach revoked"  # in a database session's `info`, until it commits


def announce_revocations(url: str, token: str) -> None:
    @event.listens_for(orm.APIToken, "before_delete")
    def note(mapper: Any, connection: Any, revoked: Any) -> None:
        user, session = revoked.user, object_session(revoked)
        opens_every_server = user is None or user.admin
        if session:
            session.info.setdefault(OWNERS, set()).add(None if opens_every_server else user.name)

    @event.listens_for(Session, "after_rollback")
    def forget(session: Session) -> None:
        session.info.pop(OWNERS, None)

    @event.listens_for(Session, "after_commit")
    def announce(session: Session) -> None:
        if users := session.info.pop(OWNERS, None):
            IOLoop.current().spawn_callback(_send, url, token, [*users])


async def _send(url: str, token: str, users: list[str | None]) -> None:
    headers = {"Authorization": f"Bearer {token}"}
    try:
        (await fetch(url, method="POST", headers=headers, json={"users": users})).release()
    except (aiohttp.ClientError, asyncio.TimeoutError) as error:
        # When the service is back, servers check all of their tokens.
        get_logger().debug("The service has not heard of a revoked token: %s", error)
