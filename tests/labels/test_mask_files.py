import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fsl import InputError
from fsl.labels.mask_files import pair_masks, read_mask, read_values

CLASSES = ["land", "water, deep"]
WET = np.arange(12).reshape(3, 4) % 3 == 0


def paletted():
    image = Image.frombytes("P", (4, 3), WET.astype(np.uint8).tobytes())
    image.putpalette([9, 9, 9, 0, 0, 255])
    return image


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize(
    ("image", "values"),
    [
        (Image.fromarray(WET.astype(np.uint8)), "0=land,1=water, deep"),
        (Image.fromarray(WET * np.uint16(1000)), " 0 = Land, 1000 = WATER, deep"),
        (Image.fromarray(WET * np.uint8(255)).convert("RGBA"), "0=land,255=water, deep"),
        (Image.fromarray(WET), "0=land,1=water, deep,255=water, deep"),
        (paletted(), "0=land,1=water, deep"),
        (paletted(), "#090909=land,#0000FF=water, deep"),
        (paletted().convert("RGB"), "9=land,#0000ff=water, deep"),
    ],
)
def test_a_mask_reads_alike_however_it_was_saved(image, values, suffix, tmp_path):
    image.save(file := tmp_path / f"mask{suffix}")
    places = read_values(tmp_path, values, CLASSES)
    assert (read_mask(file, (4, 3), (0, 0, 4, 3), places, 255) == WET).all()
    doubled = WET.repeat(2, 0).repeat(2, 1)
    assert (read_mask(file, (8, 6), (2, 0, 8, 4), places, 255) == doubled[:4, 2:]).all()
    with pytest.raises(InputError, match="4 x 3 px, and its photo 3 x 4"):
        read_mask(file, (3, 4), (0, 0, 3, 4), places, 255)


def test_values_are_never_guessed(tmp_path):
    with pytest.raises(InputError, match="Say which class"):
        read_values(tmp_path, None, CLASSES)
    assert read_values(tmp_path, None, ["1", "10", "2"]) == {1: 0, 10: 1, 2: 2}
    (tmp_path / "mask-classes.csv").write_text("Class ; Value\nland;3,0\n\n", "utf-16")
    assert read_values(tmp_path, None, CLASSES) == {3: 0}
    for values, message in [
        ("1=sea", "no class"),
        ("land", "number"),
        ("1=land,1=water, deep", "two"),
    ]:
        with pytest.raises(InputError, match=message):
            read_values(tmp_path, values, CLASSES)


@given(st.text("019#af=, ²landwterp", min_size=1))
def test_any_text_gives_values_or_a_message(tmp_path, text):
    try:
        assert set(read_values(tmp_path, text, CLASSES).values()) <= {0, 1}
    except InputError as error:
        assert str(error).endswith(".")


def test_masks_are_paired_by_name_and_then_by_folder(tmp_path):
    for name in ("one/a_lab.png", "two/a.png", "B.tif"):
        (file := tmp_path / "masks" / name).parent.mkdir(parents=True, exist_ok=True)
        paletted().save(file)
    photos = [
        tmp_path / name for name in ("one/a.jpg", "two/a.jpg", "b.jpg", "c.jpg", "masks/B.tif")
    ]
    pairs = pair_masks(photos, tmp_path / "masks")
    assert [pairs.get(photo, photo).name for photo in photos[:4]] == [
        "a_lab.png",
        "a.png",
        "B.tif",
        "c.jpg",
    ]
    assert photos[4] not in pairs
    with pytest.raises(InputError, match="could be the mask of"):
        pair_masks([tmp_path / "three/a.jpg"], tmp_path / "masks")
