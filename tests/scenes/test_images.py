import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from mmgauss.errors import InputError
from mmgauss.scenes import png
from mmgauss.scenes.images import check_bands, image_files, image_size, read_image, write_image
from mmgauss.scenes.pictures import colour, draw

RGB = np.random.default_rng(0).integers(0, 256, (30, 50, 3), np.uint8)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".TIFF", ".bmp"])
@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA", "P"])
def test_ordinary_images_become_bgr(tmp_path, suffix, mode):
    image = Image.fromarray(RGB).convert(mode)
    image.save(tmp_path / f"a.b{suffix}")
    assert (read_image(image_files(tmp_path)["a.b"]) == np.array(image.convert("RGB"))[..., ::-1]).all()


@pytest.mark.parametrize("options", [{}, {"big_tiff": True}, {"compression": "tiff_lzw"}])
def test_a_fourth_band_marked_as_alpha_leaves_the_colours_and_the_file_alone(tmp_path, options):
    Image.fromarray(np.dstack([RGB, RGB[::-1, :, 0]])).save(path := tmp_path / "infrared.tif", **options)
    before = path.read_bytes()
    assert (read_image(path) == RGB[..., ::-1]).all() and path.read_bytes() == before


@pytest.mark.parametrize("name", ["a.JPG", "a.png", "a.tif"])
def test_a_turned_photo_has_its_upright_size(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(RGB).save(tmp_path / name, exif=exif)
    assert read_image(tmp_path / name).shape[1::-1] == image_size(tmp_path / name) == (30, 50)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("pixels", [RGB, RGB[..., 0]])
def test_16_bits_are_refused(tmp_path, name, pixels):
    cv2.imwrite(str(tmp_path / name), pixels.astype(np.uint16) * 4)
    with pytest.raises(InputError, match="more than 8 bits.*gdal_translate"):
        read_image(tmp_path / name)


@pytest.mark.parametrize("use", [read_image, check_bands])
def test_float_and_multi_band_tiffs_are_refused(tmp_path, use):
    Image.fromarray(RGB[..., 0].astype(np.float32)).save(tmp_path / "float.tif")
    Image.fromarray(RGB).convert("RGBX").save(tmp_path / "infrared.tif")
    Image.fromarray(RGB).save(eight := tmp_path / "eight.tif")
    eight.write_bytes(eight.read_bytes().replace(*(struct.pack("<2HIH", 277, 3, 1, bands) for bands in (3, 8))))
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="make an 8-bit copy"):
            use(path)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.bmp"])
@pytest.mark.parametrize("share", [0, 0.7])
def test_truncated_images_are_refused(tmp_path, name, share):
    write_image(path := tmp_path / name, np.tile(RGB, (4, 4, 1)))
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match="damaged"):
        read_image(path)


def test_the_limit_is_above_dotas_largest_and_is_checked_on_the_header(tmp_path):
    def claiming(side):
        write_image(path := tmp_path / "a.png", RGB)
        data = bytearray(path.read_bytes())
        data[16:24] = struct.pack(">2I", side, side)
        data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
        path.write_bytes(data)
        return path

    assert image_size(claiming(30_000)) == (30_000, 30_000)
    with pytest.raises(InputError, match="the limit is"):
        read_image(claiming(40_000))


@pytest.mark.parametrize("strip", [1, 200, 10**6])
def test_written_png_is_lossless_to_another_decoder(tmp_path, monkeypatch, strip):
    monkeypatch.setattr(png, "_STRIP", strip)
    write_image(tmp_path / "a.png", RGB[3:, 5:20])
    Image.open(tmp_path / "a.png").verify()
    assert (np.array(Image.open(tmp_path / "a.png"))[..., ::-1] == RGB[3:, 5:20]).all()


@given(st.integers(1, 200), st.integers(1, 200), st.sampled_from([1, 2, 256]))
def test_opencvs_png_takes_the_fast_path_and_damage_is_noticed(tmp_path_factory, width, height, levels):
    path = tmp_path_factory.getbasetemp() / "a.png"
    pixels = np.random.default_rng(0).integers(0, levels, (height, width + 1, 3), np.uint8)
    cv2.imwrite(str(path), pixels)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(png, "_STRIP", 600)
        assert np.array_equal(png.decode(path, width + 1, height), pixels)
    data = bytearray(path.read_bytes())
    data[-17] ^= 1  # The last byte of the pixels' checksum.
    path.write_bytes(data)
    assert png.decode(path, width + 1, height) is None


def test_two_images_of_one_name_are_refused(tmp_path):
    for name in ("a.png", "a.jpg"):
        write_image(tmp_path / name, RGB)
    with pytest.raises(InputError, match="same name"):
        image_files(tmp_path)


def test_drawing_marks_the_outline_on_a_copy_and_shrinks_large_scenes():
    black = np.zeros((100, 8192, 3), np.uint8)
    picture = draw(black, np.array([[4000, 50, 400, 60, 0]]), np.array([1]))
    assert picture.shape == (50, 4096, 3)
    assert tuple(picture[10, 2000, ::-1]) == colour(1)
    assert not picture[25, 2000].any() and not black.any()


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
@pytest.mark.parametrize("exif", [b"not a directory", b"II*\0"])
def test_broken_exif_data_is_passed_over(tmp_path, name, exif):
    Image.new("L", (6, 4), 7).save(tmp_path / name, dpi=(72, 72), exif=b"Exif\0\0" + exif)
    assert np.array_equal(read_image(tmp_path / name), np.full((4, 6, 3), 7))
