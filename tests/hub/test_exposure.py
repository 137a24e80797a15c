"""Which hubs may start: none with passwords in the clear, and no local one that others reach."""

import subprocess
import sys
from pathlib import Path

import pytest
import requests
import yaml
from tornado.httputil import HTTPHeaders, HTTPServerRequest, RequestStartLine
from traitlets.config import Config

import ach_hub
from ach_hub.backends.kubernetes.chart import check_chart
from ach_hub.backends.local.exposure import check_exposure
from ach_hub.base.errors import AchError
from ach_hub.base.exposure import check_encryption, default_to_loopback

from ..rigs.needs import eventually

HTTPS = "https://hub.example.org"
VALUES = Path(__file__).parents[2] / "deploy/kubernetes/values.yaml"


@pytest.mark.parametrize(
    ("hub", "listens_on"),
    [
        ({}, "127.0.0.1"),
        ({"ssl_cert": "hub.crt"}, ""),
        ({"ip": "0.0.0.0", "ssl_cert": "hub.crt"}, "0.0.0.0"),
        ({"ip": "10.0.0.2", "public_url": HTTPS}, "10.0.0.2"),
        ({"subdomain_host": HTTPS}, ""),
        ({"subdomain_host": "http://hub.localhost:8000"}, "127.0.0.1"),
        ({"ip": "0.0.0.0"}, None),
        ({"ip": ""}, None),
        ({"bind_url": "http://:8000"}, None),
        ({"bind_url": "https://:443"}, None),  # With no certificate, that is plain HTTP.
        ({"bind_url": "http://[::]:8000", "public_url": "https://localhost"}, None),
        ({"public_url": "http://hub.example.org"}, None),
        ({"subdomain_host": "hub.example.org"}, None),
    ],
)
def test_beyond_loopback_a_hub_needs_https(hub, listens_on):
    default_to_loopback(c := Config({"JupyterHub": hub}))
    if listens_on is None:
        with pytest.raises(AchError, match="plain HTTP"):
            check_encryption(c)
    else:
        check_encryption(c)
        assert c.JupyterHub.ip == listens_on


def test_behind_a_proxy_one_persons_wrong_passwords_lock_nobody_else_out(repository, run_hub):
    config = f"c.JupyterHub.public_url = {HTTPS!r}\n"
    config += "c.JupyterHub.authenticator_class = 'ach'\n"
    config += "c.LocalTutorialSpawner.allow_remote_access = True"
    hub = run_hub(repository, "local", config=config)
    hub.run("login", "ada", "--state-dir", hub.state)

    def guess(sender):
        headers = {"X-Forwarded-For": sender}  # as Caddy sends it
        page = requests.get(f"{hub.url}hub/login", headers=headers, timeout=60)
        xsrf = {"_xsrf": page.cookies["_xsrf"]}
        form = {"username": "ada", "password": "wrong", **xsrf}
        return requests.post(page.url, form, headers=headers, cookies=xsrf, timeout=60).status_code

    eventually(lambda: guess("192.0.2.7") == 429)
    assert guess("192.0.2.8") == 403


def test_a_flag_of_jupyterhubs_is_no_way_round(tmp_path):
    (tmp_path / "jupyterhub_config.py").write_text(
        "import ach_hub\nc.JupyterHub.spawner_class = 'ach-local'\n"
        "c.LocalTutorialSpawner.allow_remote_access = True\nach_hub.configure(c)"
    )
    command = [sys.executable, "-m", "jupyterhub", "--ip=192.0.2.1"]  # no address of this machine's
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert result.returncode == 1 and "the hub listens on 192.0.2.1" in result.stderr


@pytest.mark.parametrize(
    "settings",
    [
        {"JupyterHub": {"public_url": HTTPS}},
        {"JupyterHub": {"subdomain_host": HTTPS}},
        {"JupyterHub": {"ip": "0.0.0.0", "ssl_cert": "hub.crt"}},
        {"JupyterHub": {"hub_ip": "0.0.0.0"}},
        {"JupyterHub": {"hub_ip": ""}},
        {"JupyterHub": {"hub_bind_url": "http://:8081"}},
        {"JupyterHub": {"bind_url": "http+unix://%2Frun%2Fhub.sock"}},
        {"JupyterHub": {"trusted_downstream_ips": ["10.0.0.1"]}},
        {"ConfigurableHTTPProxy": {"should_start": False}},
        {"GitHubOAuthenticator": {"oauth_callback_url": f"{HTTPS}/hub/oauth_callback"}},
    ],
    ids=str,
)
def test_the_local_back_end_refuses_any_sign_that_others_reach_it(tmp_path, settings):
    c = Config(settings | {"State": {"folder": tmp_path}})
    c.JupyterHub.spawner_class = "ach-local"
    with pytest.raises(SystemExit, match="isolates nothing"):
        ach_hub.configure(c)
    c.LocalTutorialSpawner.allow_remote_access = True
    check_exposure(c)


@pytest.mark.parametrize(
    ("host", "senders", "is_refused"),
    [
        ("localhost:8000", "::ffff:127.0.0.1", False),
        ("[::1]:8000", "::1, 127.0.0.1", False),
        ("hub.example.org", "127.0.0.1", True),
        ("127.0.0.1:8000", "192.0.2.7,127.0.0.1", True),
    ],
)
def test_the_local_back_end_notices_a_proxy_that_it_was_not_told_of(host, senders, is_refused):
    headers = HTTPHeaders({"Host": host, "X-Forwarded-For": senders})
    request = HTTPServerRequest(
        start_line=RequestStartLine("GET", "/", "HTTP/1.1"), headers=headers
    )
    c = Config({"JupyterHub": {"public_url": "http://localhost:8000", "hub_ip": "::1"}})
    if is_refused:
        with pytest.raises(AchError, match="through a proxy"):
            check_exposure(c, request)
    else:
        check_exposure(c, request)


@pytest.mark.parametrize(
    ("own", "starts"),
    [
        ({}, False),
        ({"hub.config.JupyterHub.public_url": HTTPS}, False),
        ({"proxy.https.hosts": ["hub.example.org"]}, True),
        ({"proxy.https.hosts": ["hub.example.org"], "proxy.https.enabled": False}, False),
        ({"proxy.https.type": "secret"}, True),
        ({"proxy.https.type": "offload"}, False),
        ({"proxy.https.type": "offload", "proxy.service.disableHttpPort": True}, True),
        ({"proxy.service.type": "ClusterIP"}, True),
        ({"proxy.service.type": "ClusterIP", "ingress.enabled": True}, False),
        ({"proxy.service.type": "ClusterIP", "ingress.enabled": True, "ingress.tls": [{}]}, True),
    ],
    ids=str,
)
def test_the_chart_needs_https(own, starts):
    ours = yaml.safe_load(VALUES.read_text())
    assert "check_chart(z2jh.get_config)" in ours["hub"]["extraConfig"]["zz-ach-hub"]
    values = {
        "proxy.service.type": "LoadBalancer",
        "proxy.https.type": "letsencrypt",
        "proxy.https.enabled": ours["proxy"]["https"]["enabled"],
    }
    if starts:
        check_chart((values | own).get)
    else:
        with pytest.raises(SystemExit, match="plain HTTP"):
            check_chart((values | own).get)
