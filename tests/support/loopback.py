"""A base class for fake model servers, listening on a free loopback port."""

import json
import select
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread


class JsonRequestHandler(BaseHTTPRequestHandler):
    """One request, with methods that write its response."""

    def do_POST(self):
        self.body = self.server.owner.parse_body(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        try:
            self.server.owner.handle_request(self)
        except ConnectionError:
            self.server.owner.client_disconnected.set()

    do_GET = do_HEAD = do_POST

    def start_response(self, content_type, status=200, headers=None):
        self.send_response(status)
        for name, value in {"Content-Type": content_type, **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def send_json(self, value, status=200, headers=None):
        self.start_response("application/json", status, headers)
        self.write(json.dumps(value))

    def write(self, text):
        self.wfile.write(text.encode())

    def wait_for(self, event):
        """Wait for `event`. Raise ConnectionError if the client disconnects or the server closes first."""
        while not event.wait(0.02):
            if self.server.owner.closed.is_set() or select.select([self.connection], [], [], 0)[0]:
                raise ConnectionError

    def log_message(self, *_):
        pass


class LoopbackServer:
    def __init__(self, port=0):
        self.closed, self.client_disconnected = Event(), Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", port), JsonRequestHandler)
        self._server.socket.listen(128)
        self._server.owner = self
        self.port = self._server.server_port
        self.origin = f"http://127.0.0.1:{self.port}"

    def parse_body(self, content):
        return json.loads(content or "null")

    def handle_request(self, exchange):
        raise NotImplementedError

    def __enter__(self):
        Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()
