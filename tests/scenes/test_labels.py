import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmgauss.errors import InputError
from mmgauss.scenes import labels
from mmgauss.scenes.classes import DOTA, class_list, describe_strangers, fitting
from mmgauss.scenes.labels import format_labels, read_labels
from mmgauss.scenes.polygons import iou, to_quads

BOX = "10 10 50 10 50 30 10 30"
CLEAN = f"{BOX} ship 0\n1.5 2 9 2 9 8 1.5 8 storage-tank 0\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "a.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_labels(tmp_path)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "imagesource:GoogleEarth\ngsd:null\n" + CLEAN,
        "acquisition dates:2017-08-13\nimagesource:GF\ngsd:0.8\n" + CLEAN,
        "Harbour survey 2024\n\nx1 y1 x2 y2 x3 y3 x4 y4 class difficulty\n" + CLEAN + "# checked\n",
        "\ufeff" + CLEAN,
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", " \n\n  ", "\n,,,,\n")),
        *(CLEAN.replace(" ", separator) for separator in ("\t", ",", ", ", ";", "   ", "\xa0")),
        CLEAN.replace(" 0\n", "\n"),
        CLEAN.replace(" 0\n", " 0.0\n").rstrip(),
        CLEAN.replace("ship", '"Ship"').replace("storage-tank", "storage tank"),
        CLEAN.replace("storage-tank 0", "Storage_Tank"),
        CLEAN.replace(BOX, "10 30 50 30 50 10 10 10"),
        CLEAN.replace(BOX, "10 10 50 10 10 30 50 30"),
    ],
)
def test_files_as_people_save_them_give_the_same_objects(read, text):
    objects, strangers = read(text).with_classes(["storage-tank", "ship"])
    assert iou(objects.quads, to_quads([(10, 10, 50, 30), (1.5, 2, 9, 8)])).tolist() == [1, 1]
    assert (objects.label.tolist(), objects.values.tolist(), strangers) == ([1, 0], [0, 0], {})


@pytest.mark.parametrize("text", ["", "\n", "imagesource:GoogleEarth\ngsd:null\n"])
def test_a_file_without_boxes_is_a_background_image(read, text):
    assert (len(read(text)), read(text).images) == (0, ("a",))


@pytest.mark.parametrize(
    ("tail", "name", "difficulty"),
    [("Boeing 737", "Boeing 737", 0), ("Boeing 737 1", "Boeing 737", 1), ("3 2", "3", 2), ("船 1", "船", 1)],
)
def test_classes_with_numbers_and_other_scripts(read, tail, name, difficulty):
    objects = read(f"{BOX} {tail}")
    assert (objects.classes, objects.values.tolist()) == ((name,), [difficulty])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0 0.1 0.1 0.4 0.1 0.4 0.3 0.1 0.3", "looks like YOLO OBB"),
        ("10 10 50 10 ship 0", "only 6 fields"),
        ("x1 x2 x3 x4 y1 y2 y3 y4 class", "must come in the order"),
        ("10 10", "only 2 fields"),
        ("ten 10 50 10 50 30 10 30 ship 0", "x1 is 'ten', not a number"),
        ("10 10 50 10 50 30 10 ship 0", "y4 is 'ship'"),
        ("10 10 50 NaN 50 30 10 30 ship 0", "y2 is NaN, not a finite"),
        ("10 10 1e30 10 50 30 10 30 ship 0", "x2 is 1e30, beyond"),
        (f"7 {BOX} ship 0", "stands where the class should"),
        ("1,5 2,0 9,0 2,0 9,0 8,0 1,5 8,0 ship 0", "decimals take a point"),
        (f"{BOX} ship 0.93", "difficulty is 0.93"),
        (f"{BOX} ship nan", "difficulty is nan"),
        (f"{BOX} ship 0 {BOX} ship 0", "more fields follow"),
    ],
)
@pytest.mark.parametrize("before", ["gsd:1\n", f"{BOX} ship 0\n"])
def test_a_bad_line_is_named_with_its_cause(read, before, line, cause):
    with pytest.raises(InputError, match=f"a.txt:2: .*{cause}"):
        read(f"{before}{line}\n{CLEAN}")


def test_other_kinds_of_file_are_not_background(read):
    with pytest.raises(InputError, match="a.txt:1: text, but no box"):
        read("<annotation>\n</annotation>")
    with pytest.raises(InputError, match="a.txt:1: not UTF-8"):
        read(CLEAN.encode("utf-16"))


def test_past_the_limit_a_file_is_refused(read):
    with pytest.raises(InputError, match="limit is 1,000,000 boxes"):
        read("1\n" * (labels.MAX_LABELS + 11))


@given(st.lists(st.tuples(*[st.floats(1, 2e4)] * 4, st.floats(-2, 2)), min_size=1, max_size=5))
def test_written_labels_read_back(tmp_path_factory, boxes):
    path = tmp_path_factory.getbasetemp() / "written.txt"
    path.write_text(format_labels(to_quads(boxes), ["oil rig"] * len(boxes), [2] * len(boxes)))
    objects = read_labels(path)
    assert objects.quads.astype(np.float32).tolist() == to_quads(boxes).astype(np.float32).tolist()
    assert (objects.classes, set(objects.values)) == (("oil-rig",), {2})


def test_class_settings():
    assert class_list("ship") == ("ship",)
    assert class_list("ship, boat") == class_list(["ship", "boat"]) == ("ship", "boat")
    assert [len(class_list(name)) for name in ("dota-v1.0", "DOTA-v1.5", "v2")] == [15, 16, 18]
    for wrong in ("dota-v3", ["ship", "Ship"], []):
        with pytest.raises(InputError):
            class_list(wrong)


def test_default_classes_are_the_first_version_that_fits():
    assert fitting(["Ship"]) == DOTA["dota-v1.0"]
    assert fitting(["ship", "container crane"]) == DOTA["dota-v1.5"]
    assert fitting(["helipad"]) == DOTA["dota-v2.0"]
    assert fitting(["ship", "buoy", "ship"]) == ("buoy", "ship")


def test_an_unlisted_class_comes_with_its_count_and_nearest_name(read):
    objects, strangers = read(f"{BOX} shp 0\n{BOX} ship 0\n{BOX} shp 0").with_classes(DOTA["dota-v1.0"])
    assert (len(objects), describe_strangers(strangers, objects.classes)) == (1, "'shp' (2; nearest: 'ship')")
