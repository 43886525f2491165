"""Replays a real reply. Like the real server, it refuses requests while it is busy."""

import argparse
import itertools
import os
import signal
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from amdsharktank.standin import SAMPLES, fault, record

FILES = ("vmfb", "model_config", "parameters", "tokenizer_json", "tokenizer_config_json")
parser = argparse.ArgumentParser()
for name in ("host", "port", "device", "device_ids", *FILES):
    parser.add_argument(f"--{name}", required=True)
options = parser.parse_args()
assert options.host == "127.0.0.1"
assert all(Path(getattr(options, name)).exists() for name in FILES)
count = itertools.count(1)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200 if self.path == "/health" else 404)

    def do_POST(self):
        request = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if next(count) == 3:
            return self.answer(500 if fault("serving") == "error" else 503)
        record("generate", request)
        reply = (SAMPLES / "online_serving_pass.json").read_text()
        return self.answer(200, reply.replace("Washington", fault("serving") or "Washington"))

    def answer(self, status, body=""):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())


record("server", os.getpid())
if fault("serving") == "version":
    sys.exit((SAMPLES / "serving_vmfb_version_fail.log").read_text())
if fault("serving") == "Paris":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # as the real one does after a failed request
print((SAMPLES / "serving_pass.log").read_text(), flush=True)
ThreadingHTTPServer.request_queue_size = 256
ThreadingHTTPServer((options.host, int(options.port)), Handler).serve_forever()
