import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from mmgauss.scenes import split as splitting

SMALL = ("--size", 64, "--gap", 16)


@pytest.fixture
def scenes(tmp_path):
    root = tmp_path / "scenes"
    for folder in ("images", "labelTxt"):
        (root / folder).mkdir(parents=True)
    pixels = Image.fromarray(np.random.default_rng(0).integers(0, 256, (50, 100, 3), np.uint8))
    for name, mode in {"v1.2 a__b.png": "RGBA", "c.JPG": "L", "d.tif": "RGB", "unlabelled.bmp": "RGB"}.items():
        pixels.convert(mode).save(root / "images" / name)
    for name in ("v1.2 a__b", "c", "d", "imageless"):
        labels = "gsd:null\n1.1 2.3 9.7 2.3 9.7 8.9 1.1 8.9 storage tank\n50 10 70 10 70 20 50 20 ship 1\n"
        (root / "labelTxt" / f"{name}.txt").write_text(labels)
    return root


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.glob("*/*")}


@pytest.mark.parametrize("options", [("200", "1"), ("500", "0.5", "1", "1.5")])
def test_real_scenes_give_the_tiles_of_mmrotates_splitter(cli, data, tmp_path, options):
    if not (spec := find_spec("mmrotate")):
        pytest.skip("needs MMRotate")
    script = Path(spec.origin).parent / ".mim/tools/data/dota/split/img_split.py"
    theirs, ours, (gap, *rates) = tmp_path / "theirs", tmp_path / "ours", options
    folders = ["--img-dirs", data / "dota/images", "--ann-dirs", data / "dota/labelTxt", "--save-dir", theirs]
    settings = ["--gaps", gap, "--rates", *rates, "--padding-value", "104", "116", "124", "--nproc", "1"]
    subprocess.run([sys.executable, script, *folders, *settings], check=True, capture_output=True)
    assert cli("split", data / "dota", ours, "--gap", gap, "--rates", *rates)[0] == 0
    assert contents(theirs).keys() == {name for name in contents(ours) if not name.startswith("labelTxt")}
    for path in theirs.glob("annfiles/*"):
        assert path.read_bytes() == (ours / "annfiles" / path.name).read_bytes()
    for path in theirs.glob("images/*"):
        assert np.array_equal(cv2.imread(str(path)), cv2.imread(str(ours / "images" / path.name)))


def test_mixed_images_are_split_and_strays_reported(cli, scenes, tmp_path):
    status, out, err = cli("split", scenes, tiles := tmp_path / "tiles", *SMALL, "--json")
    assert (status, json.loads(out)["tiles"]) == (0, 8)
    assert "without a label file (1): unlabelled" in err and "without an image (1): imageless" in err
    assert (tiles / "annfiles/v1.2 a__b__64__0___0.txt").read_text().splitlines() == [
        "1.1 2.3 9.7 2.3 9.7 8.9 1.1 8.9 storage-tank 0",
        "50.0 10.0 70.0 10.0 70.0 20.0 50.0 20.0 ship 2",
    ]
    assert (tiles / "annfiles/c__64__36___0.txt").read_text() == "14.0 10.0 34.0 10.0 34.0 20.0 14.0 20.0 ship 1\n"
    assert (cv2.imread(str(tiles / "images/d__64__0___0.png"))[50:] == (104, 116, 124)).all()
    assert (tiles / "labelTxt/c.txt").read_bytes() == (scenes / "labelTxt/c.txt").read_bytes()


@pytest.mark.parametrize("large", [0, 10**9])
def test_it_goes_on_after_an_interruption(cli, scenes, tmp_path, monkeypatch, large):
    cli("split", scenes, tmp_path / "whole", *SMALL)
    monkeypatch.setattr(splitting, "_LARGE", large)
    write, written = splitting.write_image, []

    def interrupted(path, pixels):
        if len(written) == 3:
            raise KeyboardInterrupt
        written.append(write(path, pixels))

    with monkeypatch.context() as patch:
        patch.setattr(splitting, "write_image", interrupted)
        assert cli("split", scenes, tmp_path / "tiles", *SMALL, "--workers", 1)[0] == 130
    (tmp_path / "tiles/images/.c__64__0___0.77.partial.png").write_text("left by a killed process")
    assert json.loads(cli("split", scenes, tmp_path / "tiles", *SMALL, "--json")[1])["written"] == 5
    assert contents(tmp_path / "tiles") == contents(tmp_path / "whole")


def test_tiles_of_other_settings_or_files_are_never_mixed_in(cli, scenes, tmp_path):
    cli("split", scenes, tiles := tmp_path / "tiles", *SMALL)
    before = contents(tiles)
    assert "holds tiles cut with" in cli("split", scenes, tiles)[2]
    (scenes / "labelTxt/c.txt").write_text("")
    assert "tiles of other files for c" in cli("split", scenes, tiles, *SMALL)[2]
    assert contents(tiles) == before
    assert json.loads(cli("split", scenes, tiles, *SMALL, "--overwrite", "--json")[1])["written"] == 2
    assert (tiles / "annfiles/c__64__0___0.txt").read_text() == ""
    cli("split", scenes, tiles, "--size", 128, "--gap", 0, "--overwrite")
    assert {path.stem.split("__")[-3] for path in tiles.glob("images/*")} == {"128"}


def test_bad_input_stops_it_before_any_work(cli, scenes, tmp_path):
    tiles = tmp_path / "tiles"
    for options in (["--gap", 1024], ["--rates", 0], ["--size", 1], ["--workers", 0]):
        assert cli("split", scenes, tiles, *options)[0] == 2
    assert "holds the scenes" in cli("split", scenes, scenes, "--overwrite")[2]
    assert "did not write" in cli("split", scenes, tmp_path, "--overwrite")[2]
    assert "same name" in cli("split", scenes, scenes, tiles)[2]
    (scenes / "labelTxt/d.txt").write_text("1 2 3")
    assert "d.txt:1: only 3 fields" in cli("split", scenes, tiles)[2]
    assert not tiles.exists()


def test_labels_in_another_format_do_not_make_a_test_set(cli, scenes, tmp_path):
    for path in list(scenes.glob("labelTxt/*")):
        path.rename(path.with_suffix(".xml"))
    status, _, err = cli("split", scenes, tmp_path / "tiles")
    assert status == 2 and "holds no label files" in err and not (tmp_path / "tiles").exists()


def test_a_damaged_scene_does_not_stop_the_others(cli, scenes, tmp_path):
    path = scenes / "images/v1.2 a__b.png"
    path.write_bytes(path.read_bytes()[:500])
    status, _, err = cli("split", scenes, tmp_path / "tiles", *SMALL)
    assert (status, len(list(tmp_path.glob("tiles/images/*")))) == (2, 6)
    assert f"{path} is damaged" in err
