"""Calls the hub's service, as this server. Every call blocks."""

from ..base.api_client import ApiClient, Unreachable


class HubUnreachable(Unreachable):
    advice = "Your server can't reach the hub. Try again shortly, or tell the operator."


class Hub(ApiClient):
    unreachable = HubUnreachable

    def __init__(self, service_url: str, token: str) -> None:
        super().__init__(f"{service_url}api/", token)
