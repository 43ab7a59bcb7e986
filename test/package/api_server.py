"""Answers access reviews as Kubernetes does, on a loopback port that it prints.

The token "all" may do anything, "reader" may not create, and any other is refused.
"""

import json
import ssl
from http.server import BaseHTTPRequestHandler, HTTPServer


class Reviewer(BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        token = self.headers["Authorization"].removeprefix("Bearer ")
        verb = review["spec"]["resourceAttributes"]["verb"]
        code, reply = 401, {"kind": "Status", "message": "Unauthorized"}
        if token in ("all", "reader"):
            code, reply = 201, {"status": {"allowed": token == "all" or verb != "create"}}
        body = json.dumps(reply).encode()
        self.send_response(code)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


server = HTTPServer(("127.0.0.1", 0), Reviewer)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("server.crt", "server.key")
server.socket = context.wrap_socket(server.socket, server_side=True)
print(server.server_port, flush=True)
server.serve_forever()
