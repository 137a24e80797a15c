"""Checks the values of the Zero to JupyterHub chart."""

from collections.abc import Callable
from typing import Any


def check_chart(value_of: Callable[[str], Any]) -> None:
    """Stop a hub that Zero to JupyterHub would serve in plain HTTP, going by the chart's values."""
    kind = value_of("proxy.https.enabled") and value_of("proxy.https.type")
    is_encrypted = {
        "letsencrypt": value_of("proxy.https.hosts"),  # Without them, the chart serves plain HTTP.
        "offload": value_of("proxy.service.disableHttpPort"),
        "manual": True,
        "secret": True,
    }.get(kind)
    if value_of("proxy.service.type") != "ClusterIP" and not is_encrypted:
        fix = (
            "Set proxy.https.hosts and proxy.https.letsencrypt.contactEmail. Or, if your load "
            "balancer serves HTTPS, set proxy.https.type to offload, with "
            "proxy.service.disableHttpPort. Behind an ingress, set proxy.service.type to ClusterIP"
        )
    elif value_of("ingress.enabled") and not (
        value_of("ingress.tls")
        or (value_of("hub.config.JupyterHub.public_url") or "").startswith("https://")
    ):
        fix = "Set ingress.tls. Or, if the ingress has HTTPS by other means, an https:// public_url"
    else:
        return
    raise SystemExit(f"ach-hub: Passwords would cross the network in plain HTTP. {fix}.")
