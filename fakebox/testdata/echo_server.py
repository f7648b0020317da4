"""Prints its port, then answers each GET with what it received. /old and /older redirect."""

import json
import socketserver
import sys
from http.server import BaseHTTPRequestHandler


class Echo(BaseHTTPRequestHandler):
    def do_GET(self):
        seen = {name: self.headers.get(name, "") for name in ("cookie", "authorization", "host", "origin")}
        self.send_response(302 if self.path in ("/old", "/older") else 200)
        self.send_header("Location", "/new?x=1" if self.path == "/old" else f"https://{seen['host']}/old")
        self.send_header("Set-Cookie", "own=1; Path=/")
        self.end_headers()
        self.wfile.write(json.dumps({"path": self.path, **seen}).encode())


server = socketserver.TCPServer((sys.argv[1], 0), Echo)
print(server.server_address[1], flush=True)
server.serve_forever()
