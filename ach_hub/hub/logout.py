"""Ends users' cookies and tokens. Only the hub's own process can: no API changes a cookie."""

from datetime import datetime
from typing import Any

from jupyterhub import orm
from jupyterhub.utils import new_token

from ..base.background import in_thread
from ..classes.logins import Logins


async def carry_out_logouts(logins: Logins, db: Any) -> None:
    """End the logins that the service or a command has asked to. `db` is JupyterHub's session."""
    if not (pending := await in_thread(logins.pending_logouts)):
        return
    for user in filter(None, (orm.User.find(db, name) for name in pending)):
        servers = [_token_of(each) for each in user.orm_spawners.values() if each.server]
        for credential in (*user.api_tokens, *user.oauth_codes):
            if credential not in servers:
                db.delete(credential)
        user.cookie_id = new_token()
    db.commit()
    await in_thread(logins.finish_logouts, pending)


def _token_of(spawner: Any) -> Any:
    """Find a server's own token. JupyterHub marks it only by a note, which a user can copy.

    It makes the real one just before it records the start.
    """
    note, started = f"Server at {spawner.server.base_url}", spawner.started or datetime.max
    named = [x for x in spawner.user.api_tokens if x.note == note and x.created <= started]
    return max(named, key=lambda token: token.id, default=None)
