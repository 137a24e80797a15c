"""The tunnel of a visit, in front of a server that its learner has rewritten."""

import asyncio
from types import SimpleNamespace

import aiohttp
import pytest
from tornado import httpserver, testing, web

from ach_hub.service.classes import tunnel


class Rewritten(web.RequestHandler):
    def get(self, path):
        self.settings["seen"].append((path, self.request.headers))
        self.set_cookie("jupyterhub-hub-login", "planted")
        self.set_header("Content-Security-Policy", "sandbox allow-same-origin allow-scripts")
        for name in ("Service-Worker-Allowed", "Clear-Site-Data", "Refresh", "Link"):
            self.set_header(name, "/")
        if to := self.get_query_argument("to", ""):
            self.redirect(to)
        else:
            self.write("<head>" + "x" * int(self.get_query_argument("size", "0")))
            self.write(f'"/user/hal/" {self.request.headers["Authorization"]}')


def serve(routes, **settings):
    socket, port = testing.bind_unused_port()
    server = httpserver.HTTPServer(web.Application(routes, **settings))
    server.add_socket(socket)
    return server, f"http://127.0.0.1:{port}"


@pytest.fixture
def through(monkeypatch):
    """Runs `act(browser, url, seen, seats)`, where `seen` is what reached the server."""
    monkeypatch.setenv("JUPYTERHUB_SERVICE_PREFIX", "/ach/")

    async def run(act):
        seen, seats = [], SimpleNamespace(is_open=lambda seat: True)
        server, origin = serve([("/(.*)", Rewritten)], seen=seen)
        service, url = serve(tunnel.routes("/ach/"), classroom=lambda: SimpleNamespace(seats=seats))
        opened = tunnel.Tunnel(None, origin, "/user/hal/", "learners-token")
        async with aiohttp.ClientSession() as browser:
            await act(browser, url + opened.root, seen, seats)
        await opened.close()
        server.stop()
        service.stop()

    return lambda act: asyncio.run(run(act))


def test_no_login_passes_either_way_and_every_answer_is_sandboxed(through):
    async def act(browser, url, seen, seats):
        secrets = dict.fromkeys(["Cookie", "Authorization", "X-XSRFToken", "X-Auth-User"], "secret")
        for path in ("lab", "files/page.html", "anything"):
            answer = await browser.get(url + path, headers=secrets | {"X-Ach-Workspace": "w"})
            assert answer.headers.getall("Content-Security-Policy") == [
                f"sandbox {tunnel.SANDBOX}; frame-ancestors 'self'"
            ]
            unsafe = {"Set-Cookie", "Service-Worker-Allowed", "Clear-Site-Data", "Refresh", "Link"}
            assert not unsafe & {*answer.headers}
            # Only Lab's page is adapted: a file must arrive as it is.
            assert ("learners-token" in await answer.text()) == (path != "lab")
            assert "secret" not in str(seen[-1][1]) and seen[-1][1]["X-Ach-Workspace"] == "w"
        assert not {"allow-same-origin", "allow-popups", "allow-top-navigation"} & {
            *tunnel.SANDBOX.split()
        }

    through(act)


def test_a_redirect_leads_nowhere_else(through):
    async def act(browser, url, seen, seats):
        answer = await browser.get(f"{url}?to=/user/hal/lab", allow_redirects=False)
        assert (
            url.removesuffix("/") + "/lab" == str(answer.url.origin()) + answer.headers["Location"]
        )
        for elsewhere in ("/hub/logout", "/user/hal/../../hub/logout"):
            assert (await browser.get(url, params={"to": elsewhere})).status == 403
        with pytest.raises(aiohttp.WSServerHandshakeError, match="502"):
            await browser.ws_connect(f"{url}socket?to=/elsewhere")
        assert "elsewhere" not in [path for path, _ in seen]

    through(act)


def test_what_a_tunnel_refuses(through, monkeypatch):
    monkeypatch.setattr(tunnel, "MAX_SENDING_BYTES", 10)

    async def act(browser, url, seen, seats):
        assert (await browser.get(url, headers={"Sec-Fetch-Dest": "document"})).status == 403
        assert (await browser.get(f"{url[:-2]}/lab")).status == 410
        assert (await browser.put(url, data=b"x" * 11)).status == 413
        assert not seen
        for _ in range(3):
            assert (await browser.put(url, data=b"x" * 10)).status == 405
        assert (await browser.get(f"{url}lab?size={tunnel.MAX_PAGE_BYTES}")).status == 502
        seats.is_open = lambda seat: False
        assert (await browser.get(f"{url}lab")).status == 410

    through(act)
