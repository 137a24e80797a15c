"""Answers like a streamer, and tells a test what it was sent and what it can see."""

import asyncio
import os

from tornado import web, websocket

PAGE = """<!doctype html><body style="background: white"><p id="status">connecting</p><script>
fetch("request").then(r => r.json()).then(() => {
  const socket = new WebSocket(new URL("webrtc/signalling/", location.href.replace("http", "ws")));
  socket.onopen = () => socket.send("stand-in streamer");
  socket.onmessage = event => { document.getElementById("status").textContent = event.data; };
});
</script>"""


class Page(web.RequestHandler):
    def get(self):
        self.write(PAGE)


class Request(web.RequestHandler):
    def get(self):
        self.write(
            {
                "headers": dict(self.request.headers),
                "query": self.request.query,
                "body": self.request.body.decode(),
                "environment": dict(os.environ),
                "workspace": os.listdir("/accelerated-computing-hub"),
            }
        )

    post = get


class Echo(websocket.WebSocketHandler):
    def on_message(self, message):
        if message == "headers":
            message = str(self.request.headers)
        self.write_message(message, binary=isinstance(message, bytes))


async def main():
    routes = [("/(?:health)?", Page), ("/request", Request), ("/.*signalling/", Echo)]
    web.Application(routes).listen(int(os.environ["HTTP_PORT"]))
    await asyncio.Event().wait()


asyncio.run(main())
