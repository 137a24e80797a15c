"""A web server of the test's own, with data sets on it."""

import contextlib
import hashlib
import io
import ssl
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Site:
    """`files` are by path: bytes, or the address to redirect to."""

    def __init__(self, certificate=None, address="127.0.0.1"):
        self.files, self.asked = {}, []
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                site.asked.append(self.path)
                found = site.files.get(self.path)
                self.send_response({bytes: 200, str: 302}.get(type(found), 404))
                if isinstance(found, str):
                    self.send_header("Location", found)
                self.end_headers()
                with contextlib.suppress(ConnectionError):
                    self.wfile.write(found if isinstance(found, bytes) else b"")

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer((address, 0), Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.host = f"{address}:{self._server.server_port}"
        self.url = f"{'https' if certificate else 'http'}://{self.host}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    def offer(self, name, content, path):
        """Returns the entry that declares it."""
        self.files[f"/{name}"] = content
        checksum = hashlib.sha256(content).hexdigest()
        return {"url": f"{self.url}/{name}", "sha256": checksum, "path": path}


def tarball(files, **attributes):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as tar:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            for attribute, value in {"size": len(data), **attributes}.items():
                setattr(info, attribute, value)
            tar.addfile(info, io.BytesIO(data))
    return buffer.getvalue()
