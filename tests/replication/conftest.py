import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.replication import stand_ins


@pytest.fixture(scope="session")
def data_folder(tmp_path_factory):
    """Made-up files in the layout of the authors'."""
    return stand_ins.write_data(tmp_path_factory.mktemp("data") / stand_ins.COMMIT)


@pytest.fixture
def server(data_folder, monkeypatch):
    """Serves those files on the loopback interface, and lists the paths that are ``requested``."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    requested = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requested.append(self.path)

    handler = partial(Handler, directory=data_folder.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        running.requested = requested
        running.url = f"http://127.0.0.1:{running.server_port}/{{commit}}/"
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.shutdown()
