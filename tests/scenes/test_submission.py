import zipfile

import numpy as np
import pytest

from mmgauss.errors import InputError
from mmgauss.scenes import submission
from mmgauss.scenes.classes import DOTA
from mmgauss.scenes.objects import Objects
from mmgauss.scenes.submission import check_submission, read_detections, write_submission

BOX = "10 10 50 10 50 30 10 30.5"
CLEAN = f"P1 0.9 {BOX}\nP2 0.25 {BOX}\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "Task1_ship.txt").write_bytes(text.encode())
        return read_detections(tmp_path)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        "Ships, run 3\nimage score x1 y1 x2 y2 x3 y3 x4 y4\n" + CLEAN,
        CLEAN.replace("P1", '"P1"'),
        *(CLEAN.replace(" ", separator) for separator in ("\t", ",", "; ", "  ")),
    ],
)
def test_files_as_people_save_them(read, text):
    found = read(text)
    assert (found.images, found.values.tolist(), found.quads[:, 7].tolist()) == (("P1", "P2"), [0.9, 0.25], [30.5] * 2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"P3 nan {BOX}", "the score is nan"),
        (f"P3 high {BOX}", "the score is 'high'"),
        (f"P3 {BOX}", "only 9 fields"),
        ("P3 0.5 10", "only 3 fields"),
        (f"P3 0.5 {BOX} 1", "too many numbers"),
        ('P3,0.5,"1,100",10,"1,190",10,50,30,10,30', "too many numbers"),
        (f"P3 0,5 {BOX}", "too many numbers"),
    ],
)
def test_a_bad_line_is_named(read, line, cause):
    with pytest.raises(InputError, match=f"Task1_ship.txt:1: {cause}"):
        read(f"{line}\n{CLEAN}")


def test_past_the_limit_a_file_is_refused(read, monkeypatch):
    monkeypatch.setattr(submission, "MAX_DETECTIONS", 20)
    with pytest.raises(InputError, match="limit is 20 boxes"):
        read(CLEAN * 20)


def test_our_zip_is_flat_complete_and_keeps_names_and_scores(tmp_path):
    names, scores = ("v1.2 harbour", "a__b", "Scene 12", "#007", "Oslo, east"), 0.5 + np.arange(5) * 1e-12
    quads = np.tile(np.array(BOX.split(), float), (5, 1))
    path, faults = write_submission(
        Objects(quads, scores, np.arange(5), np.full(5, 6), names, DOTA["dota-v1.0"]), tmp_path
    )
    assert faults == []
    assert zipfile.ZipFile(path).namelist() == [f"Task1_{name}.txt" for name in DOTA["dota-v1.0"]]
    again = read_detections(path)
    assert (again.images, again.values.tolist(), again.quads.tolist()) == (names, scores.tolist(), quads.tolist())


def test_each_fault_of_a_submission_is_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "s.zip", "w") as archive:
        archive.writestr("results/Task1_ship.txt", f"P1__1024__0___0 0.9 {BOX}\nP1 NaN {BOX}\nP2.png 0.9 {BOX}\n")
    report = "\n".join(check_submission(tmp_path / "s.zip")[1])
    for words in ("ship.txt:2: the score is NaN", "flat: results", "Task1_plane.txt", "P1__1024__0___0", "P2.png"):
        assert words in report


def test_what_is_no_submission_is_refused(tmp_path):
    (tmp_path / "a.zip").write_text("no zip")
    for source, cause in ((tmp_path, "holds no file called"), (tmp_path / "a.zip", "is not a folder, a zip")):
        with pytest.raises(InputError, match=cause):
            read_detections(source)
