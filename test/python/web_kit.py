"""A browser's requests, without a browser."""

import http.client
import json
import re
import ssl
import subprocess
from dataclasses import dataclass
from urllib.parse import urlsplit

from cluster import PROGRAMS


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    text: str


class Visitor:
    """Talks to loopback, whatever host the link names."""

    def __init__(self, link):
        self.url = urlsplit(link.strip())
        self.headers = {"Host": self.url.netloc}

    def connect(self):
        if self.url.scheme == "http":
            return http.client.HTTPConnection("127.0.0.1", self.url.port, timeout=60)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        return http.client.HTTPSConnection("127.0.0.1", self.url.port, timeout=60, context=context)

    def fetch(self, path, method="GET", body=None, **headers):
        changed = {name.replace("_", "-"): value for name, value in headers.items()}
        sent = {name: value for name, value in (self.headers | changed).items() if value}
        connection = self.connect()
        try:
            connection.request(method, path, body, sent)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def log_in(self):
        self.first_page = self.fetch(self.url.path)
        assert self.first_page.status == 200, self.first_page.text
        self.headers["Cookie"] = self.first_page.headers["Set-Cookie"].partition(";")[0]
        key = re.search(r'name="rota-key" content="(\w+)"', self.first_page.text)
        self.headers["X-Rota-Key"] = key[1]
        return self

    def post(self, method, request=None, **headers):
        return self.fetch(f"/api/{method}", "POST", json.dumps(request or {}), **headers)

    def call(self, method, at=None, **request):
        answer = self.post(method if at is None else f"{method}?at={at}", request)
        assert answer.status == 200, answer.text
        return json.loads(answer.text)


def log_in(site, user=None, admin=False):
    """As the controller's own account, or with a new credential of `user`."""
    if user is None:
        return Visitor(site.rota("dashboard")).log_in()
    remote = site.tls(user, admin)
    env = {"ROTA_ADDRESS": remote["address"], "ROTA_CREDENTIAL": remote["credential"]}
    return Visitor(
        subprocess.check_output([PROGRAMS / "rota", "dashboard"], env=env, text=True)
    ).log_in()
