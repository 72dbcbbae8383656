"""The server without a browser."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pydicom
import pytest
from starlette.testclient import TestClient

from sureness.cli import main
from sureness.settings import ExtractionSettings
from sureness.viewer.app import create_app
from sureness.viewer.guard import Guard
from sureness.viewer.session import Session
from tests.viewer.studies import LARGE, NOTHING, SMALL, seeded, write_manifest, write_study

ROOT = "http://127.0.0.1:8000"


def client_of(path, session=None):
    session = session or Session(path, None, ExtractionSettings(), None)
    return TestClient(Guard(create_app(session), "token", "ticket"), base_url=ROOT)


def ask(client, name, status=200, **arguments):
    response = client.post(f"/token/api/{name}", json=arguments)
    assert response.status_code == status, response.text
    return response.json()


def states(client):
    return {case["id"]: case["state"] for case in ask(client, "cases")["cases"]}


@pytest.fixture
def manifest(tmp_path):
    return write_manifest(tmp_path, [{"id": "a", "study": "axial", "patient": "Jane Roe"}])


@pytest.fixture
def client(manifest):
    return client_of(manifest)


@pytest.mark.parametrize("path", ["/", "/main.js", "/api/cases", "/toke/", "/tokens/", "/é/"])
def test_nothing_is_served_without_the_token(client, path):
    assert client.get(path).status_code == client.post(path, json={}).status_code == 403


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": ROOT}, 200),
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
        ({"Host": "elsewhere.example"}, 403),
        ({"Host": "localhost.elsewhere.example:8000"}, 403),
        ({"Origin": "http://elsewhere.example"}, 403),
        ({"Origin": "http://127.0.0.1:8001"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_must_be_ours(client, headers, status):
    assert client.post("/token/api/cases", json={}, headers=headers).status_code == status


def test_the_browsers_ticket_works_once(client):
    page = client.get("/ticket")
    assert page.url.path == "/token/"
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    assert client.get("/ticket").status_code == 403


def test_cases_go_by_identifier_and_never_by_path(client, tmp_path):
    for name in ("axial.nii", str(tmp_path / "axial.nii")):
        assert "has no lesion" in ask(client, "study", 400, id=name)["problem"]
    assert client.get("/token/manifest.csv").status_code == 404


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("study", {}),
        ("study", {"id": ["a"]}),
        ("frame", {"id": "a", "n": 4}),
        ("frame", {"id": "a", "n": "1"}),
        ("place", {"id": "a", "seen": None}),
        ("place", {"id": "a", "seen": None, "seed": [1, 2]}),
        ("place", {"id": "a", "seen": None, "corners": []}),
        ("place", {"id": "a", "seen": 3, "seed": LARGE.tolist()}),
        ("decide", {"id": "a", "seen": None, "decision": "maybe"}),
        ("restore", {"id": "b", "seen": None, "mark": {"seed_ras": [1, 2, 3]}}),
        ("restore", {"id": "a", "seen": None, "mark": {"colour": "red"}}),
    ],
)
def test_a_faulty_request_is_refused_and_saves_nothing(client, tmp_path, name, arguments):
    assert ask(client, name, 400, **arguments)["problem"]
    assert not (tmp_path / "manifest.csv.marks.json").exists()


def test_a_click_that_misses_keeps_the_lesion(client):
    lesion = ask(client, "place", id="a", seen=None, seed=LARGE.tolist())
    for point in (NOTHING, LARGE * [-1, -1, 1]):
        miss = ask(client, "place", 400, id="a", seen=lesion["mark"], seed=point.tolist())
        assert "No lesion at" in miss["problem"]
        assert "RAS" not in miss["problem"]
    assert ask(client, "lesions", id="a") == [lesion]


def test_a_stale_page_can_neither_change_nor_measure_a_lesion(client, manifest):
    old = ask(client, "place", id="a", seen=None, seed=LARGE.tolist())
    new = ask(client_of(manifest), "place", id="a", seen=old["mark"], seed=SMALL.tolist())
    ask(client, "place", 409, id="a", seen=old["mark"], seed=LARGE.tolist())
    ask(client, "decide", 409, id="a", seen=old["mark"], decision="accepted")
    ask(client, "restore", 409, id="a", seen=old["mark"], mark=None)
    ask(client, "measures", 409, id="a", version=old["version"])
    assert ask(client, "lesions", id="a") == [new]


def test_simultaneous_changes_are_all_kept(tmp_path):
    names = [f"case {n}" for n in range(8)]
    manifest = write_manifest(tmp_path, [{"id": name, "study": "axial"} for name in names])

    def reject(name):
        ask(client_of(manifest), "decide", id=name, seen=None, decision="rejected")

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(reject, names))
    assert states(client_of(manifest)) == dict.fromkeys(names, "rejected")


def test_the_survey_gives_states_and_a_place_in_the_cohort(tmp_path):
    rows = [seeded(f"small {n}", "axial", SMALL) for n in range(5)]
    rows += [seeded("large", "axial", LARGE), seeded("miss", "axial", NOTHING)]
    manifest = write_manifest(tmp_path, [*rows, {"id": "blank", "study": "axial"}])
    with closing(Session(manifest, None, ExtractionSettings(), None)) as session:
        client = client_of(manifest, session)
        ask(client, "start")
        while ask(client, "cases")["surveying"]:
            time.sleep(0.1)
    # The first five are one tumour.
    assert list(states(client).values()) == [*["flagged"] * 5, "done", "failed", "no seed"]
    version = ask(client, "lesions", id="large")[5]["version"]
    volume = ask(client, "measures", id="large", version=version)["features"][0]
    assert volume["value"] == pytest.approx(4 / 3 * np.pi * 9**3, rel=0.05)
    assert volume["spread"] == pytest.approx([4 / 3 * np.pi * 6**3] * 4, rel=0.05)
    assert volume["percentile"] == 100


def test_one_study_needs_no_manifest(tmp_path):
    client = client_of(write_study(tmp_path, "sagittal"))
    assert states(client) == {"sagittal": "no seed"}
    lesion = ask(client, "place", id="sagittal", seen=None, seed=LARGE.tolist())
    assert ask(client, "measures", id="sagittal", version=lesion["version"])["times"] is None
    assert (tmp_path / "sagittal.nii.marks.json").exists()


def test_no_answer_holds_an_identity_field(unpacked, tmp_path):
    identity = {"PatientName": "Roe^Jane", "PatientID": "MRN8841", "PatientBirthDate": "19510203"}
    for n, file in enumerate(unpacked("studies/ucsf-06.tar.xz").rglob("*3dfgre*/*")):
        image = pydicom.dcmread(file)
        image.update(identity)
        image.save_as(tmp_path / f"{n}.dcm")
    row = seeded("a", ".", [-113.8, 45.53, -10.59]) | {"name": "Jane"}
    client = client_of(write_manifest(tmp_path, [row]))
    answers = [ask(client, "cases"), ask(client, "study", id="a"), *ask(client, "lesions", id="a")]
    answers.append(ask(client, "measures", id="a", version=answers[-1]["version"]))
    assert len(answers[-1]["features"]) == 38
    assert not any(word in json.dumps(answers) for word in ("Jane", "MRN8841", "19510203"))


def test_the_command_refuses_bad_input_in_a_sentence(manifest, capsys):
    def complaint(*options):
        assert main(["view", str(manifest), "--no-browser", *options]) == 2
        return capsys.readouterr().err

    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Cannot listen on port" in complaint("--port", str(taken.getsockname()[1]))
    assert "The port is 70000" in complaint("--port", "70000")
    assert "model.npz" in complaint("--model", str(manifest))
    manifest.with_name("manifest.csv.marks.json").write_text("{")
    assert "is damaged" in complaint()
