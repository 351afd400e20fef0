import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from pelara.errors import InputError
from pelara.study.data import limits
from pelara.study.data.download import download

BODY = b"x,y\n1,a\n"
SHA256 = hashlib.sha256(BODY).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        answer = self.server.answers.pop(0)
        self.send_response(answer if isinstance(answer, int) else 200)
        self.send_header("Content-Length", str(len(BODY)))
        self.end_headers()
        self.wfile.write({"cut": BODY[:3], "wrong": BODY.upper()}.get(answer, BODY))

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def direct_and_without_pauses(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("time.sleep", lambda seconds: None)


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def dead_url():
    with socket.socket() as bound:  # ours, and not listening
        bound.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound.getsockname()[1]}/data.csv"


def test_passing_faults_are_retried(server, tmp_path):
    server.answers = [503, "cut", 200]
    download(f"{server.url}/data.csv", tmp_path / "out", SHA256)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [BODY]


@pytest.mark.parametrize(
    ("answers", "sha256", "message"),
    [
        ([404], None, "HTTP 404"),
        ([500] * 3, None, "HTTP 500"),
        (["cut"] * 3, None, "cut off"),
        (["wrong"], SHA256, f"not the expected {SHA256}"),
    ],
)
def test_a_failure_leaves_no_file(server, tmp_path, answers, sha256, message):
    server.answers = list(answers)
    with pytest.raises(InputError, match=message):
        download(f"{server.url}/data.csv", tmp_path / "out", sha256)
    assert len(server.paths) == len(answers)
    assert not list(tmp_path.iterdir())


def test_without_network_one_message_names_the_ways_out(dead_url, tmp_path):
    with pytest.raises(InputError) as error:
        download(dead_url.replace("//", "//me:secret@") + "?token=secret", tmp_path / "out")
    assert all(part in str(error.value) for part in (dead_url, "PELARA_MIRROR", "quick"))
    assert "secret" not in str(error.value)


def test_a_mirror_url_is_asked_first(server, dead_url, tmp_path):
    server.answers = [200]
    download(dead_url, tmp_path / "out", SHA256, f"{server.url}/copy/", "ranking/a b.csv")
    assert server.paths == ["/copy/ranking/a%20b.csv"]


@pytest.mark.parametrize(
    ("mirrored", "sha256", "n_requests"),
    [(BODY, SHA256, 0), (b"old", SHA256, 1), (b"old", None, 1)],
)
def test_a_mirror_folder_serves_only_the_right_file(server, tmp_path, mirrored, sha256, n_requests):
    server.answers = [200]
    (tmp_path / "data.csv").write_bytes(mirrored)
    download(f"{server.url}/data.csv", tmp_path / "out", sha256, tmp_path)
    assert ((tmp_path / "out").read_bytes(), len(server.paths)) == (BODY, n_requests)


def test_a_file_beyond_the_limit_is_refused(server, tmp_path, monkeypatch):
    server.answers = [200]
    monkeypatch.setattr(limits, "MAX_BYTES", 4)
    with pytest.raises(InputError, match="limit of 4 bytes"):
        download(server.url, tmp_path / "out")
