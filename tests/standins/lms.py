"""Stands in for an LMS: the platform's side of an LTI 1.3 launch, on a site of its own."""

import contextlib
import html
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlparse

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

CLAIM = "https://purl.imsglobal.org/spec/lti/claim/"
ROLES = "http://purl.imsglobal.org/vocab/lis/v2/"


def _new_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


class Lms:
    def __init__(self, port):
        self.url, self._key, self._launches = f"http://lms.localhost:{port}", _new_key(), []
        self.config = f"""
c.LTI13Authenticator.issuer = "{self.url}"
c.LTI13Authenticator.client_id = ["tool"]
c.LTI13Authenticator.authorize_url = "{self.url}/authorize"
c.LTI13Authenticator.jwks_endpoint = "http://127.0.0.1:{port}/keys"
c.LTI13Authenticator.username_key = "custom_username"
"""

    def link(self, hub, user, *roles, course="gpu-101", target="hub/", forged=False, **claims):
        """The address that launches the hub for this user."""
        claims = {
            "message_type": "LtiResourceLinkRequest",
            "version": "1.3.0",
            "deployment_id": "1",
            "target_link_uri": hub.url + target,
            "resource_link": {"id": "1"},
            "tool_platform": {"guid": "stand-in"},
            "launch_presentation": {"document_target": "window"},
            "context": {"id": course, "title": f"<{course}>"},
            "roles": [ROLES + role for role in roles],
            "custom": {"username": user},
        } | claims
        claims = {CLAIM + name: value for name, value in claims.items()}
        claims |= {
            "iss": self.url,
            "aud": "tool",
            "azp": "tool",
            "sub": "1234",
            "name": f"{user.title()} Lovelace",
        }
        self._launches.append((hub.url, claims, _new_key() if forged else self._key))
        return f"{self.url}/launch?{urlencode({'login_hint': len(self._launches) - 1})}"

    def answer(self, path, query):
        if path == "/keys":
            public = jwt.algorithms.RSAAlgorithm.to_jwk(self._key.public_key(), as_dict=True)
            return json.dumps({"keys": [public | {"kid": "1", "alg": "RS256", "use": "sig"}]})
        if "login_hint" not in query:
            return ""
        hub_url, claims, key = self._launches[int(query["login_hint"])]
        if path == "/launch":
            fields = {"iss": self.url, "target_link_uri": claims[f"{CLAIM}target_link_uri"]}
            return _posting(f"{hub_url}hub/lti13/oauth_login", fields | query)
        times = {"iat": int(time.time()), "exp": int(time.time()) + 300, "nonce": query["nonce"]}
        token = jwt.encode(claims | times, key, "RS256", {"kid": "1"})
        return _posting(query["redirect_uri"], {"id_token": token, "state": query["state"]})


def _posting(url, fields):
    inputs = "".join(f'<input name="{k}" value="{html.escape(v)}">' for k, v in fields.items())
    submit = "<script>document.forms[0].submit()</script>"
    return f'<form method="post" action="{url}">{inputs}</form>{submit}'


@contextlib.contextmanager
def running():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlparse(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(lms.answer(url.path, dict(parse_qsl(url.query))).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        lms = Lms(server.server_port)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield lms
        server.shutdown()
