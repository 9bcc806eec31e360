import json
import shutil
import subprocess
import sys
import zipfile

import pytest

BOX = "10 10 50 10 50 30 10 30"


@pytest.fixture
def tiny(tmp_path):
    """Labels of a scene, and detections on one of its tiles."""
    for name, text in {"labelTxt/s": f"{BOX} Oil Rig 0", "tiles/Task1_oil-rig": f"s__1024__0___0 0.9 {BOX}"}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / f"{name}.txt").write_text(text)
    return tmp_path


@pytest.mark.parametrize("zipped", [False, True])
def test_real_detections_get_the_official_scores(cli, data, tmp_path, zipped):
    detections = data / "dota/detections"
    source = shutil.make_archive(tmp_path / "d", "zip", detections) if zipped else detections
    status, out, _ = cli("eval", data / "dota/labels_for_scoring", "--json", source)
    figures = json.loads(out)
    for name, expected in json.loads((data / "dota/expected_scores.json").read_text()).items():
        assert figures[name] == pytest.approx(expected, abs=1e-5)
    assert (status, figures["unit"], figures["left_out"]) == (0, "whole scenes", {"detections": 72004, "images": 448})


def test_split_labels_fed_back_and_merged_are_each_object_once(cli, data, tmp_path):
    cli("split", data / "dota", tiles := tmp_path / "tiles")
    for path in tiles.glob("annfiles/*"):
        for *corners, name, _ in map(str.split, path.read_text().splitlines()):
            with (tmp_path / f"Task1_{name}.txt").open("a") as file:
                print(path.stem, 1, *corners, file=file)
    assert "Scored on tiles" in cli("eval", tiles / "annfiles", tmp_path)[1]
    merged = json.loads(cli("merge", tmp_path, tmp_path / "merged", "--json")[1])
    assert merged["kept"] == sum(len(path.read_text().splitlines()) - 2 for path in data.glob("dota/labelTxt/*"))
    assert len(zipfile.ZipFile(merged["zip"]).namelist()) == 15
    assert json.loads(cli("eval", tiles, merged["zip"], "--json")[1])["mAP75"] == 1
    assert cli("eval", merged["zip"])[0] == 0


def test_own_classes_from_tiles_to_a_table_and_a_plot(cli, tiny):
    assert "run mmgauss merge first" in cli("eval", tiny, tiny / "tiles")[2]
    status, out, _ = cli("eval", tiny / "tiles")
    assert status == 1 and "names of tiles" in out
    assert cli("merge", tiny / "tiles", tiny / "out")[0] == 0
    assert sorted(path.name for path in tiny.glob("out/*")) == ["Task1_oil-rig.txt", "submission.zip"]
    status, out, _ = cli("eval", tiny, tiny / "out", "--plot", tiny / "pr.png", "--iou", 0.55)
    assert status == 0 and all(words in out for words in ("VOC07", "whole scenes", "AP55", "Oil Rig", "1.0000"))
    assert (tiny / "pr.png").read_bytes().startswith(b"\x89PNG")
    assert "pr.png exists" in cli("eval", tiny, tiny / "out", "--plot", tiny / "pr.png")[2]


def test_merge_overwrites_nothing_unasked_and_never_its_input(cli, tiny):
    cli("merge", tiny / "tiles", tiny / "out", "--classes", "oil rig", "buoy")
    assert (tiny / "out/Task1_buoy.txt").read_text() == ""
    assert "pass --overwrite" in cli("merge", tiny / "tiles", tiny / "out")[2]
    assert cli("merge", tiny / "tiles", tiny / "out", "--overwrite")[0] == 0
    assert not (tiny / "out/Task1_buoy.txt").exists()
    assert "would replace" in cli("merge", tiny / "tiles", tiny / "tiles", "--overwrite")[2]
    assert cli("merge", tiny / "tiles", tiny / "other", "--classes", "ship")[0] == 2


def test_no_detections_at_all_merge_and_score_zero(cli, tiny):
    (tiny / "tiles/Task1_oil-rig.txt").write_text("")
    assert cli("merge", tiny / "tiles", tiny / "out")[0] == 0
    assert json.loads(cli("eval", tiny, tiny / "out", "--json")[1])["mAP50"] == 0


def test_detections_that_meet_no_labels_are_an_error(cli, tiny):
    (tiny / "tiles/Task1_oil-rig.txt").write_text(f"s.png 0.9 {BOX}")
    assert "no detection is on an image with labels" in cli("eval", tiny, tiny / "tiles")[2]


def test_the_label_commands_load_neither_torch_nor_openmmlab():
    modules = ", ".join(f"mmgauss.cli.{name}" for name in ("split", "merge", "eval", "convert", "inspect"))
    code = f"import sys, {modules}; print(*{{'torch', 'mmengine', 'mmcv', 'matplotlib', 'scipy'}} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], check=True, capture_output=True).stdout.strip() == b""
