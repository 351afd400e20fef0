import gzip
import hashlib
import socket
import threading
import time
from email.utils import formatdate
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
        answer, headers = answer if isinstance(answer, tuple) else (answer, {})
        body = answer if isinstance(answer, bytes) else BODY
        self.send_response(answer if isinstance(answer, int) else 200)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write({"cut": BODY[:3], "wrong": BODY.upper()}.get(answer, body))

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    pauses = []
    monkeypatch.setattr("time.sleep", pauses.append)
    return pauses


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
        (["wrong"], SHA256, f"not the expected {SHA256}\n.*copy its entry"),
        ([(429, {"Retry-After": 3600})], None, "again in 3,600 seconds"),
        ([(b"plain", {"Content-Encoding": "gzip"})] * 3, None, "damaged"),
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


def test_urls_are_tried_in_order_under_one_hash(server, dead_url, tmp_path):
    server.answers = ["wrong", 200]
    download([dead_url, *(f"{server.url}/{name}" for name in "abc")], tmp_path / "out", SHA256)
    assert ((tmp_path / "out").read_bytes(), server.paths) == (BODY, ["/a", "/b"])


def test_the_pause_that_a_server_asks_for_is_kept(server, tmp_path, pauses):
    date = formatdate(time.time() + 60, usegmt=True)
    server.answers = [(429, {"Retry-After": 7}), (503, {"Retry-After": date}), 200]
    download(server.url, tmp_path / "out", SHA256)
    assert pauses == [7, pytest.approx(55, abs=5)]


@pytest.mark.parametrize("is_published_packed", [False, True])
def test_content_encoding_gives_the_file_as_published(server, tmp_path, is_published_packed):
    packed = gzip.compress(BODY)
    published = packed if is_published_packed else BODY
    server.answers = [(packed, {"Content-Encoding": "gzip"})]
    download(server.url, tmp_path / "out", hashlib.sha256(published).hexdigest())
    assert (tmp_path / "out").read_bytes() == published
