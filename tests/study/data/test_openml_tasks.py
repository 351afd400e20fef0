"""OpenML's real client, against a server on loopback that answers as its source expects."""

import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pandas as pd
import pytest

from pelara.errors import InputError
from pelara.study.data.entries import expand_entry
from pelara.study.data.sources import read_dataset

ARFF = """@relation r
@attribute serial numeric
@attribute sound {hid,hId}
@attribute hint numeric
@attribute x numeric
@data
4,hid,0,0.5
3,hId,1,1.5
2,?,1,2.5
1,hid,0,3.5
0,hId,1,4.5
"""
IGNORED = "hint</oml:ignore_attribute><oml:ignore_attribute>gone"
TEST_ROWS = {  # of each task, by repeat and fold
    1: {(0, 0): [0, 1], (0, 1): [2, 3, 4], (1, 0): [1, 2, 3], (1, 1): [0, 4]},
    2: {(0, 0): [3, 4]},
}


def xml(root, **children):
    inner = "".join(f"<oml:{tag}>{text}</oml:{tag}>" for tag, text in children.items())
    return f"<oml:{root}>{inner}</oml:{root}>"


def task(number, url, kind=1):
    source = xml("data_set", data_set_id=7, target_feature="sound")
    parameters = '<oml:parameter name="a">1</oml:parameter><oml:parameter name="b"/>'
    procedure = xml("type") + f"<oml:data_splits_url>{url}/splits/{number}</oml:data_splits_url>"
    return (
        f"<oml:task><oml:task_id>{number}</oml:task_id><oml:task_type_id>{kind}</oml:task_type_id>"
        f'<oml:task_type>Kind {kind}</oml:task_type><oml:input name="source_data">{source}'
        '</oml:input><oml:input name="estimation_procedure"><oml:estimation_procedure>'
        f"{procedure}{parameters}</oml:estimation_procedure></oml:input></oml:task>"
    )


def splits(number):
    numbers = "".join(f"@attribute {name} numeric\n" for name in ("rowid", "repeat", "fold"))
    return f"@relation s\n@attribute type {{TRAIN,TEST}}\n{numbers}@data\n" + "".join(
        f"{'TEST' if row in test else 'TRAIN'},{row},{repeat},{fold}\n"
        for (repeat, fold), test in TEST_ROWS[number].items()
        for row in range(5)
    )


def pages(url):
    feature = xml("feature", index=0, name="sound", data_type="nominal", nominal_value="hid")
    about = {"name": "sounds", "description": "d", "status": "active", "creator": 1}
    tasks = "<oml:task_id>1</oml:task_id><oml:task_id>2</oml:task_id>"
    return {
        "study/9": xml(
            "study", id=9, main_entity_type="task", creation_date=1, tasks=tasks, **about
        ),
        "data/7": xml(
            "data_set_description",
            **about | {"id": 7, "version": 1, "format": "ARFF", "url": f"{url}/file"},
            **{"licence": "CC0", "row_id_attribute": "serial", "ignore_attribute": IGNORED},
        ),
        "data/features/7": f"<oml:data_features>{feature}</oml:data_features>",
        "file": ARFF,
        "task/3": task(3, url, kind=2),
        **{f"task/{number}": task(number, url) for number in TEST_ROWS},
        **{f"splits/{number}": splits(number) for number in TEST_ROWS},
    }


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        page = self.server.pages.get(self.path.strip("/").partition("?")[0])
        self.send_response(200 if page else 412)
        self.end_headers()
        self.wfile.write((page or xml("error", code=482, message="Unknown task")).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    for name in ("XDG_CONFIG_HOME", "OPENML_CACHE_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    openml = pytest.importorskip("openml")
    openml.config.set_root_cache_directory(tmp_path)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        monkeypatch.setattr(openml.config, "server", f"http://127.0.0.1:{server.server_port}")
        server.pages = pages(openml.config.server)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_suite_gives_its_tasks_with_their_official_splits(server, tmp_path):
    entries = expand_entry("mine", {"openml_suite": 9}, tmp_path)
    assert entries == {
        "sounds-1": {"openml_task": 1, "official": {"repeats": 2, "folds": 2}},
        "sounds-2": {"openml_task": 2, "official": {"repeats": 1, "folds": 1}},
    }
    repeated, held_out = map(read_dataset, entries.values())
    assert (repeated.labels, list(repeated.features)) == (["hid", "hId"], ["x"])
    assert repeated.folds.tolist() == [[0, 1], [0, 0], [1, 0], [1, 1]]  # a row has no class
    assert held_out.folds.tolist() == [[-1], [-1], [0], [0]]
    assert "sounds" in repeated.summary["citation"]

    server.pages = {}
    assert expand_entry("mine", {"openml_suite": 9}, tmp_path) == entries
    assert read_dataset(entries["sounds-1"]).summary == repeated.summary


@pytest.mark.parametrize(("number", "message"), [(3, "not of classification"), (4, "Unknown task")])
def test_a_task_that_does_not_suit_is_refused(server, tmp_path, number, message):
    with pytest.raises(InputError, match=f"openml_task: {number}.*{message}"):
        expand_entry("mine", {"openml_task": number}, tmp_path)


def test_a_study_runs_on_a_suites_official_splits(server, tmp_path):
    (tmp_path / "openml").mkdir(exist_ok=True)
    (tmp_path / "openml/config").write_text(f"server=http://127.0.0.1:{server.server_port}\n")
    (tmp_path / "config.yaml").write_text("""
        datasets: {suite: {openml_suite: 9}}
        methods: {prior: {estimator: sklearn.dummy.DummyClassifier}}
        studies: {mine: {datasets: [suite], methods: [prior]}}
    """)
    command = [Path(sys.executable).with_name("pelara"), "run", "results/mine/scores.parquet"]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=300)
    scores = pd.read_parquet(tmp_path / "results/mine/scores.parquet")
    assert scores.dataset.tolist() == ["sounds-1"] * 4 + ["sounds-2"]
    sizes = scores[["repeat", "fold", "n_train", "n_test"]].to_numpy().tolist()
    assert sizes == [[0, 0, 2, 2], [0, 1, 2, 2], [1, 0, 2, 2], [1, 1, 2, 2], [0, 0, 2, 2]]
