import struct

import lzf
import numpy as np
import pytest

from mmgauss.alignment import read_cloud
from mmgauss.errors import InputError

TABLE = np.array([[1, 2, 3, 0.5], [np.nan, 0, -1, 7], [4, 5.25, 6, 0]] * 20, np.float32)
TEXT = "".join(" ".join(map(str, row)) + "\n" for row in TABLE).encode()
COLUMNS = lzf.compress(TABLE.T.tobytes())


def ply(form, body, fields="float x,float y,float32 z,float scalar_Intensity", count=60):
    properties = "".join(f"property {field}\n" for field in fields.split(","))
    faces = "element face 0\nproperty list uchar int vertex_indices\n"
    return f"ply\nformat {form} 1.0\ncomment é\nelement vertex {count}\n{properties}{faces}end_header\n".encode() + body


def pcd(form, body, fields="x y z intensity", sizes="4 4 4 4", types="F F F F", counts="1 1 1 1", count=60):
    layout = f"FIELDS {fields}\nSIZE {sizes}\nTYPE {types}\nCOUNT {counts}\nWIDTH {count}\nHEIGHT 1"
    return f"# .PCD v0.7\nVERSION 0.7\n{layout}\nPOINTS {count}\nDATA {form}\n".encode() + body


def read(folder, name, content, field=None):
    (folder / name).write_bytes(content)
    return read_cloud(folder / name, field)


PADDED = np.insert(TABLE, 3, 9, 1).tobytes()
FILES = {
    "kitti.bin": TABLE.tobytes(),
    "nuscenes.pcd.bin": np.insert(TABLE, 4, 31, 1).tobytes(),
    "text.ply": ply("ascii", TEXT + b"3 0 1 2\n"),
    "windows.PLY": b"\xef\xbb\xbf" + ply("ascii", TEXT.replace(b" ", b" \t")).replace(b"\n", b" \r\n\r\n"),
    "little.ply": ply("binary_little_endian", TABLE.tobytes()),
    "big.ply": ply("binary_big_endian", TABLE.astype(">f4").tobytes()),
    "text.pcd": pcd("ascii", TEXT),
    "padded.pcd": pcd("binary", PADDED, "x y z _ intensity", "4 4 4 1 4", "F F F U F", "1 1 1 4 1"),
    "compressed.pcd": pcd("binary_compressed", struct.pack("<II", len(COLUMNS), TABLE.nbytes) + COLUMNS),
}
FAULTS = {
    "short.bin": (TABLE.tobytes()[:-3], "not rows of 4"),
    "short.ply": (ply("binary_little_endian", TABLE.tobytes()[:-3]), "ends after 59 of the 60"),
    "short.pcd": (pcd("ascii", TEXT, count=61), "ends after 60 of the 61"),
    "long.pcd": (pcd("ascii", TEXT, count=59), "line 70"),
    "comma.pcd": (pcd("ascii", TEXT.replace(b"5.25", b"5,25")), "line 13.*5,25"),
    "cut.pcd": (FILES["compressed.pcd"][:-9], "compressed data"),
    "huge.pcd": (pcd("binary", b"", count=10**12), "at most 2 GiB"),
    "bare.ply": (ply("ascii", b"1 2 3\n", "float x,float y,float z", 1), "neither intensity nor colour"),
    "other.pcd": (pcd("ascii", TEXT, "x y z ambient"), "ambient with --field"),
    "empty.ply": (b"", "header does not end"),
    "fieldless.ply": (b"ply\nformat binary_little_endian 1.0\nelement vertex 0\nend_header\n", "not a valid PLY"),
    "type.ply": (ply("ascii", TEXT, "real x"), "not a valid PLY"),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_cloud(tmp_path, name):
    np.testing.assert_array_equal(np.column_stack(read(tmp_path, name, FILES[name])), TABLE)


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_names_the_file_and_the_cause(tmp_path, name):
    with pytest.raises(InputError, match=f"{name}.*{FAULTS[name][1]}"):
        read(tmp_path, name, FAULTS[name][0])


def test_colours_serve_where_the_intensity_is_constant_or_missing(tmp_path):
    fields = "float x,float y,float z,float intensity,uchar red,uchar green,uchar blue"
    coloured = ply("ascii", b"0 0 1 5 10 20 30\n0 0 2 5 1 2 3\n", fields, 2)
    packed = pcd("binary", struct.pack("<3fI3fI", 0, 0, 1, 0xFF0A141E, 0, 0, 2, 0x010203), "x y z rgb", count=2)
    for name, content in (("a.ply", coloured), ("a.pcd", packed)):
        assert read(tmp_path, name, content)[1].tolist() == [[10, 20, 30], [1, 2, 3]]
    assert read(tmp_path, "a.ply", coloured, "Green")[1].tolist() == [20, 2]
