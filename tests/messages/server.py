"""A provider on loopback that sends what a test scripts: pieces of a body, a stall, a dropped connection."""

import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

STALL, DROP = "stall", "drop"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 10

    def do_POST(self):
        self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.clients.append(self.client_address)
        self.close_connection = True
        self.send_response(self.server.status)
        self.send_header("content-type", self.server.content_type)
        if chunked := self.server.chunked:
            self.send_header("transfer-encoding", "chunked")
        for header in self.server.headers.items():
            self.send_header(*header)
        self.end_headers()
        try:
            for step in self.server.script:
                if step == DROP:
                    return
                if step == STALL:
                    self.rfile.read(1)  # returns when the client hangs up
                    return self.server.hung_up.set()
                if step:
                    self.wfile.write(b"%x\r\n%b\r\n" % (len(step), step) if chunked else step)
            if chunked:
                self.wfile.write(b"0\r\n\r\n")
                self.close_connection = False
        except ConnectionError:
            self.server.hung_up.set()

    def log_message(self, *arguments):
        pass


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.play()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def play(self, *script, status=200, content_type="text/event-stream", headers=None, chunked=True):
        self.headers, self.chunked = headers or {}, chunked
        self.script, self.status, self.content_type = script, status, content_type
        self.clients = []
        self.hung_up = threading.Event()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()
