"""What every pod serves, on whichever address it was given."""

import base64
import hashlib
import http.server
import socketserver
import ssl
import threading

from kubelet import require_isolation

PORTS = {"http": 8080, "tls": 8443, "greeter": 2525, "digest": 7000}
SERVED = []  # The path of every HTTP request that a pod has run.


class Web(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        if self.headers["Upgrade"]:
            return self.echo_one_frame()
        SERVED.append(self.path)
        sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = f"<title>The shop</title>{self.command} {self.path} {hashlib.sha256(sent).hexdigest()}".encode()
        self.send_response(404 if self.path == "/missing" else 200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Client", self.client_address[0])
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_POST = do_HEAD = do_GET

    def echo_one_frame(self):
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header("Sec-WebSocket-Accept", base64.b64encode(hashlib.sha1(key.encode()).digest()).decode())
        self.end_headers()
        size, mask = self.rfile.read(2)[1] & 127, self.rfile.read(4)
        self.wfile.write(bytes([0x81, size]) + bytes(byte ^ mask[index % 4] for index, byte in enumerate(self.rfile.read(size))))
        self.close_connection = True

    def log_message(self, *_):
        pass


class Greeter(socketserver.StreamRequestHandler):
    """It speaks first, as MySQL and SMTP do."""

    def handle(self):
        self.wfile.write(b"220 ready\n")
        line = self.rfile.readline()
        while line == b"ping\n":
            self.wfile.write(b"pong\n")
            line = self.rfile.readline()
        self.wfile.write(line.upper())


class Digest(socketserver.StreamRequestHandler):
    """It answers only when the client has shut its half."""

    def handle(self):
        self.wfile.write(hashlib.sha256(self.rfile.read()).hexdigest().encode())


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 512

    def handle_error(self, *_):
        pass


def serve(plane):
    require_isolation()
    for name, handler in {"http": Web, "tls": Web, "greeter": Greeter, "digest": Digest}.items():
        server = Server(("", PORTS[name]), handler)
        if name == "tls":
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(plane.authority, plane.folder / "tls.key")
            server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, daemon=True).start()
