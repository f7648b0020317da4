"""Serves its folder and a few habits of real servers on a free port, which it writes to the file "port"."""

import time
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote


class Site(SimpleHTTPRequestHandler):
    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        path, _, query = self.path.partition("?")
        if path == "/hang":
            time.sleep(600)
        elif path.startswith("/status/"):
            self.answer(int(path[8:]))
        elif path == "/login":
            self.answer(200, b"in", Set_Cookie="sid=7; HttpOnly", Content_Type="text/plain")
        elif path == "/cookies":
            self.answer(200, self.headers.get("Cookie", "").encode())
        elif path == "/redirect":
            self.answer(302, Location=unquote(query))
        elif path.startswith("/claims/"):
            self.answer(200, b"half", Content_Length=path[8:])
        elif path == "/held":
            self.answer(200, b"first", Content_Length=9)
            while not Path("release").exists():
                time.sleep(0.01)
            self.wfile.write(b"last")
        else:
            super().do_GET()

    def do_POST(self):
        with open(self.path.partition("?")[2] or "records", "ab") as records:
            records.write(self.rfile.read(int(self.headers["Content-Length"])) + b"\n")
        self.answer(200)

    def log_message(self, *_):
        pass


ThreadingHTTPServer.request_queue_size = 64
server = ThreadingHTTPServer(("127.0.0.1", 0), Site)
Path("port").write_text(str(server.server_port))
server.serve_forever()
