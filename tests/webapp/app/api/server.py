"""Serves the files in web/. `POST /api/NAME` calls `handle` in actions/NAME.py, with JSON both ways."""

import importlib
import json
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

API = Path(__file__).resolve().parent
WEB = API.parent / "web"


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/widgets.json":
            self.answer(sorted(path.name for path in WEB.glob("widgets/*.js")))
        else:
            super().do_GET()

    def do_POST(self):
        actions = {f"/api/{path.stem}": path.stem for path in API.glob("actions/*.py")}
        if self.path in actions:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.answer(importlib.import_module(f"actions.{actions[self.path]}").handle(request))
        else:
            self.send_error(404)

    def answer(self, data):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(data).encode())


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), partial(Handler, directory=WEB)).serve_forever()
