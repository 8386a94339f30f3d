"""A reverse proxy on loopback, as operators put in front of the service: TLS, a path prefix, and another Host."""

import http.client
import ssl
import subprocess
import threading
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.live.support import program

PREFIX = "/trends"


class Forwarder(BaseHTTPRequestHandler):
    def forward(self):
        proxy = self.server
        with closing(http.client.HTTPConnection(proxy.upstream)) as upstream, suppress(OSError):
            try:
                headers = {name: value for name, value in self.headers.items() if name.lower() != "host"}
                upstream.request(self.command, self.path.removeprefix(PREFIX), headers=headers)
                answer = upstream.getresponse()
            except OSError:
                return self.send_error(502)
            if proxy.is_cut:
                return None
            self.send_response_only(answer.status)
            for name, value in answer.getheaders():
                if name != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            with suppress(http.client.IncompleteRead):
                while (chunk := answer.read1()) and not proxy.is_cut:
                    self.wfile.write(chunk)
        return None

    do_GET = do_POST = forward

    def log_message(self, *_):
        pass


@contextmanager
def tls_proxy(server, folder):
    """A proxy with a `url`. While its `is_cut` is set, it closes every connection, even in the middle of an answer."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=proxy"
    command = [program("openssl"), *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Forwarder) as proxy:
        proxy.socket = context.wrap_socket(proxy.socket, server_side=True, do_handshake_on_connect=False)
        proxy.handle_error = lambda *_: None  # the browser drops its first handshake over the unknown certificate
        proxy.upstream = server.url.removeprefix("http://")
        proxy.url = f"https://127.0.0.1:{proxy.server_port}{PREFIX}"
        proxy.is_cut = False
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
