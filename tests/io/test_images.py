import os
import pickle
import struct
import warnings
import zlib
from functools import partial
from pathlib import Path

import dask.array as da
import imagecodecs
import numpy as np
import PIL.Image
import pytest
import tifffile
import zarr

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.io import images
from napari_curvseg.io.images import read_image
from napari_curvseg.io.labels import read_labels, read_mask


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape).astype(dtype)


@pytest.fixture
def tif(tmp_path):
    return tmp_path / "côté gauche.TIF"


def test_imagej_hyperstack(tif):
    data = noise(2, 3, 2, 8, 9, dtype=np.uint16)
    metadata = {"axes": "TZCYX", "unit": "nm", "spacing": 700, "finterval": 2, "tunit": "min"}
    tifffile.imwrite(tif, data, imagej=True, byteorder=">", resolution=(1 / 200, 1 / 300), metadata=metadata)
    image = read_image(tif)
    assert (image.axes, image.interval, image.rgb) == ("TZCYX", 120, False)
    assert image.spacing == pytest.approx((0.7, 0.3, 0.2))
    assert np.array_equal(np.asarray(image.data), data)


@pytest.mark.parametrize(
    ("unit", "size"),
    [
        ("um", 1),
        ("microns", 1),
        (r"\u00B5m", 1),
        (r"\u00C5", 1e-4),
        (r"\u212B", 1e-4),
        ("cm", 1e4),
        ("inch", 25400),
    ],
)
def test_imagej_units(tif, unit, size):
    metadata = {"axes": "ZYX", "unit": unit, "spacing": 3}
    tifffile.imwrite(tif, noise(5, 8, 9), imagej=True, resolution=(2, 2), metadata=metadata)
    assert read_image(tif).spacing == pytest.approx((3 * size, size / 2, size / 2))


@pytest.mark.parametrize("metadata", [{}, {"unit": "um"}, {"unit": "um", "finterval": 2}])
@pytest.mark.parametrize(("axes", "shape"), [("ZYX", (5, 8, 9)), ("ZCYX", (5, 2, 8, 9))])
def test_imagej_slices_without_a_step_may_be_frames(tif, metadata, axes, shape):
    tifffile.imwrite(tif, noise(*shape), imagej=True, resolution=(2, 2), metadata={"axes": axes} | metadata)
    with pytest.raises(CurvsegError, match="--axes"):
        read_image(tif)
    assert read_image(tif, axes.replace("Z", "T")).interval == metadata.get("finterval")
    with warnings.catch_warnings(action="ignore"):
        assert read_image(tif, axes).spacing is None


def test_imagej_proportions_without_a_unit(tif):
    tifffile.imwrite(
        tif, noise(5, 8, 9), imagej=True, metadata={"axes": "ZYX", "unit": "pixel", "spacing": 4}
    )
    image = read_image(tif)
    assert (image.axes, image.spacing, image.voxel) == ("ZYX", None, (4, 1, 1))


def test_metamorph(tif):
    with tifffile.TiffWriter(tif) as file:
        for n, plane in enumerate(noise(3, 8, 9)):
            stated = [
                ("spatial-calibration-state", "bool", "on"),
                ("spatial-calibration-units", "string", "um"),
            ]
            stated += [(f"spatial-calibration-{axis}", "float", 0.645) for axis in "xy"]
            stated += [
                ("z-position", "float", 7 - 2 * n),
                ("acquisition-time-local", "time", f"20240101 10:0{n}:00.0"),
            ]
            text = "".join(
                f'<prop id="{name}" type="{kind}" value="{value}"/>' for name, kind, value in stated
            )
            text = f"<MetaData><PlaneInfo>{text}</PlaneInfo></MetaData>"
            file.write(plane, description=text, software="MetaSeries", metadata=None)
    assert (read_image(tif, "ZYX").spacing, read_image(tif, "TYX").interval) == ((2, 0.645, 0.645), 60)


@pytest.mark.parametrize(
    "options",
    [
        {"extratags": [(34682, "s", 0, "[Scan]\r\nPixelWidth=2e-008\r\nPixelHeight=2e-008\r\n")]},
        {"extratags": [(34118, "s", 0, "AP_IMAGE_PIXEL_SIZE\r\nImage Pixel Size = 20.0 nm\r\n")]},
        {"description": "Aperio Image Library v12\r\n9x8|AppMag = 20|MPP = 0.02", "tile": (16, 16)},
        {"metadata": {"PhysicalSizeX": 0.02, "PhysicalSizeY": 0.02}},
        {"metadata": {"unit": "um"}, "resolution": (50, 50)},
        {"metadata": {"Name": "label", "PhysicalSizeX": 0.02, "PhysicalSizeY": 0.02}, "ome": True},
    ],
)
def test_other_programs_pixel_sizes(tif, options):
    tifffile.imwrite(tif, noise(8, 9), **{"metadata": None} | options)
    assert read_image(tif).spacing == (0.02, 0.02)


@pytest.mark.parametrize(
    ("depth", "axes", "spacing"), [(3, "ZYX", (1.5, 0.25, 0.25)), (0, "TYX", (0.25, 0.25))]
)
def test_a_metamorph_stack(tmp_path, depth, axes, spacing):
    data, start = noise(3, 8, 9), 8 + 3 * 8 * 9
    values = struct.pack("<3I", 1, 4, 3) + b"um\0\0"  # the pixel size, and its unit
    entries = struct.pack("<8I", 3, 1, 4, start, 5, start, 6, start + 8)
    planes = b"".join(struct.pack("<6I", depth, 2, 2460000, 5000 * n, 2460000, 0) for n in range(3))
    numbers = {256: 9, 257: 8, 258: 8, 259: 1, 262: 1, 273: 8, 277: 1, 278: 8, 279: 72}
    tags = [(tag, 4, 1, value) for tag, value in numbers.items()]
    tags += [(33628, 4, 4, start + 16), (33629, 5, 3, start + 48)]
    directory = struct.pack("<H", 11) + b"".join(struct.pack("<HHII", *tag) for tag in tags) + bytes(4)
    head = b"II*\0" + struct.pack("<I", start + 120)
    (tmp_path / "a.stk").write_bytes(head + data.tobytes() + values + entries + planes + directory)
    image = read_image(tmp_path / "a.stk")
    assert (image.axes, image.spacing, image.interval) == (axes, spacing, None if depth else 5)
    assert np.array_equal(image.data, data)


def test_an_lsm(tmp_path):
    info = np.zeros((), tifffile.TIFF.CZ_LSMINFO)
    stated = {"MagicNumber": 67127628, "StructureSize": info.nbytes, "DimensionX": 9, "DimensionY": 8}
    stated |= {"DimensionZ": 3, "DimensionChannels": 1, "DimensionTime": 1, "VoxelSizeZ": 2e-6}
    for name, value in (stated | {"VoxelSizeX": 5e-7, "VoxelSizeY": 5e-7}).items():
        info[name] = value
    with tifffile.TiffWriter(tmp_path / "a.lsm") as file:
        for plane in noise(3, 8, 9):
            file.write(plane, extratags=[(34412, "B", info.nbytes, info.tobytes())], metadata=None)
            file.write(
                noise(3, 4, 4), subfiletype=1, photometric="rgb", planarconfig="separate", metadata=None
            )
    image = read_image(tmp_path / "a.lsm")
    assert (image.axes, image.spacing) == ("ZYX", (2, 0.5, 0.5))
    assert np.array_equal(image.data, noise(3, 8, 9))


def test_imagej_resaved_from_ome_keeps_the_depth(tif):
    metadata = {"axes": "ZYX", "unit": "cm", "Info": '<Pixels PhysicalSizeZ="2.5" SizeC="1">'}
    tags = {"resolution": (2e4, 2e4), "resolutionunit": "CENTIMETER"}
    tifffile.imwrite(tif, noise(5, 8, 9), imagej=True, metadata=metadata, **tags)
    assert read_image(tif).spacing == (2.5, 0.5, 0.5)


def test_ome_units_and_channel_names(tif):
    metadata = {"axes": "CZYX", "Channel": {"Name": ["DAPI", "E-cad"]}, "PhysicalSizeZ": 2}
    metadata |= {"PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.5}
    tifffile.imwrite(tif, noise(2, 5, 8, 9), ome=True, metadata=metadata)
    image = read_image(tif)
    assert (image.axes, image.spacing, image.channel_names) == ("CZYX", (2, 0.5, 0.25), ("DAPI", "E-cad"))


@pytest.mark.parametrize(("dpi", "spacing"), [(1, None), (72, None), (300, None), (50800, (0.5, 0.5))])
@pytest.mark.parametrize("imagej", [{}, {"imagej": True, "metadata": {"unit": "inch"}}])
def test_print_resolution_is_no_calibration(tif, dpi, spacing, imagej):
    tifffile.imwrite(tif, noise(8, 9), resolution=(dpi, dpi), resolutionunit="INCH", **imagej)
    assert read_image(tif).spacing == spacing


def test_an_unknown_depth_is_not_invented(tif):
    tifffile.imwrite(tif, noise(5, 8, 9), resolution=(2e4, 2e4), resolutionunit="CENTIMETER")
    with pytest.warns(UserWarning, match="--spacing Z,0.5,0.5"):
        assert read_image(tif, "ZYX").spacing is None
    assert read_image(tif, "TYX").spacing == (0.5, 0.5)
    assert read_image(tif, "ZYX", spacing=(2, 1, 1)).spacing == (2, 1, 1)
    with pytest.raises(CurvsegError, match="three sizes"):
        read_image(tif, "ZYX", spacing=(1, 1))


@pytest.mark.parametrize(
    ("depth", "options"),
    [(20, {}), (20, {"metadata": None}), (3, {"photometric": "rgb", "planarconfig": "separate"})],
)
def test_a_bare_stack_asks_for_its_axes(tif, depth, options):
    tifffile.imwrite(tif, noise(depth, 8, 9), **options)
    with pytest.raises(CurvsegError, match=f"{depth}×8×9.*--axes"):
        read_image(tif)
    image = read_image(tif, "tyx")
    assert (image.axes, image.rgb) == ("TYX", False)


def test_pages_appended_one_by_one_are_a_stack(tif):
    for plane in noise(5, 8, 9):
        tifffile.imwrite(tif, plane, append=True)
    assert np.array_equal(read_image(tif, "TYX").data, noise(5, 8, 9))


def test_given_axes_replace_the_file_s(tif):
    metadata = {"axes": "ZYX", "unit": "um", "spacing": 3}
    tifffile.imwrite(tif, noise(5, 8, 9), imagej=True, resolution=(2, 2), metadata=metadata)
    assert read_image(tif, "TYX").spacing == (0.5, 0.5)
    for axes, message in [("YX", "3 axes"), ("QYX", "must hold"), ("YYX", "must hold")]:
        with pytest.raises(CurvsegError, match=message):
            read_image(tif, axes)


def test_several_series_are_chosen_and_thumbnails_ignored(tif):
    with tifffile.TiffWriter(tif, ome=True) as file:
        file.write(noise(8, 9), metadata={"PhysicalSizeX": 1, "PhysicalSizeY": 1})
        file.write(noise(10, 11), metadata={"PhysicalSizeX": 2, "PhysicalSizeY": 2})
        file.write(noise(5, 5), metadata={"Name": "thumbnail"})
    with pytest.raises(CurvsegError, match="2 series"):
        read_image(tif)
    image = read_image(tif, series=1)
    assert (image.data.shape, image.spacing) == ((10, 11), (2, 2))


def test_a_fourth_stain_is_no_alpha(tif):
    data = noise(8, 9, 4)
    tifffile.imwrite(tif, data, photometric="rgb")
    assert (read_image(tif).axes, read_image(tif).rgb) == ("YXC", False)
    data[..., 3] = 255
    tifffile.imwrite(tif, data, photometric="rgb")
    assert read_image(tif).rgb


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (noise(8, 9) > 99, {}),
        (noise(8, 9), {"photometric": "miniswhite"}),
        (noise(8, 9), {"colormap": noise(3, 256, dtype=np.uint16)}),
        (noise(8, 9, dtype=np.uint16), {"colormap": noise(3, 65536, dtype=np.uint16)}),
        (noise(8, 9, 3), {"subfiletype": 1}),
    ],
)
def test_a_tiff_has_the_values_that_napari_shows(tif, data, options):
    from napari_builtins.io import magic_imread

    tifffile.imwrite(tif, data, metadata=None, **options)
    assert np.array_equal(read_image(tif).data, data)
    assert np.array_equal(magic_imread(str(tif)), data)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("samples", [(), (2,), (3,), (4,)])
def test_png_keeps_its_depth(tmp_path, dtype, samples):
    data = noise(8, 9, *samples, dtype=dtype)
    (tmp_path / "a.PNG").write_bytes(imagecodecs.png_encode(data))
    image = read_image(tmp_path / "a.PNG")
    assert np.array_equal(image.data, data[..., 0] if samples == (2,) else data)
    assert (image.axes, image.rgb) == (("YXC", True) if samples > (2,) else ("YX", False))


def test_png_palette_gives_what_is_shown(tmp_path):
    picture = PIL.Image.fromarray(noise(8, 9))
    picture.putpalette(np.arange(256)[::-1].repeat(3).tolist())
    picture.save(tmp_path / "a.png")
    assert np.array_equal(read_image(tmp_path / "a.png").data, 255 - noise(8, 9))


def test_jpeg_lies_as_napari_shows_it(tmp_path):
    from napari_builtins.io import magic_imread

    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.fromarray(noise(8, 16, 3)).save(tmp_path / "a.jpg", exif=exif, dpi=(72, 72))
    image = read_image(tmp_path / "a.jpg")
    assert np.array_equal(image.data, magic_imread(str(tmp_path / "a.jpg")))
    assert image.spacing is None
    with pytest.raises(CurvsegError, match="in colour"):
        read_image(tmp_path / "a.jpg", "ZYX")


@pytest.mark.parametrize(
    "options",
    [
        {"byteorder": ">"},
        {"compression": "zlib", "rowsperstrip": 7},
        {"compression": "zlib", "tile": (16, 16)},
    ],
)
def test_large_tiffs_are_lazy_and_travel(tif, monkeypatch, options):
    monkeypatch.setattr(images, "LAZY_BYTES", 100)
    data = noise(2, 5, 40, 50, dtype=np.uint16)
    tifffile.imwrite(tif, data, ome=True, metadata={"axes": "TZYX"}, **options)
    lazy = pickle.loads(pickle.dumps(read_image(tif).data))
    assert isinstance(lazy, da.Array)
    assert np.array_equal(lazy.compute(), data)
    assert np.array_equal(lazy[1, 2, 5:30, 7].compute(), data[1, 2, 5:30, 7])


def test_plain_zarr_arrays(tmp_path):
    zarr.create_array(tmp_path / "flat", data=noise(8, 9))
    zarr.create_array(tmp_path / "deep.zarr", data=noise(5, 8, 9))
    assert read_image(tmp_path / "flat").axes == "YX"
    assert read_image(tmp_path / "deep.zarr", "ZYX").axes == "ZYX"
    with pytest.raises(CurvsegError, match="--axes"):
        read_image(tmp_path / "deep.zarr")


def test_an_animated_png_keeps_its_frames(tmp_path):
    first, *rest = map(PIL.Image.fromarray, noise(3, 8, 9))
    for cover in (False, True):
        first.save(tmp_path / "a.png", save_all=True, append_images=rest, default_image=cover)
        image = read_image(tmp_path / "a.png")
        assert image.axes == "TYX"
        assert np.array_equal(image.data, noise(3, 8, 9)[int(cover) :])


def test_pillow_s_limit_does_not_apply(tmp_path, monkeypatch):
    monkeypatch.setattr(PIL.Image, "MAX_IMAGE_PIXELS", 10)
    for name in ("a.png", "a.jpg"):
        PIL.Image.fromarray(noise(8, 9)).save(tmp_path / name)
        assert read_image(tmp_path / name).data.shape == (8, 9)
    assert PIL.Image.MAX_IMAGE_PIXELS == 10


def test_a_file_with_the_wrong_suffix_is_not_damaged(tmp_path):
    PIL.Image.fromarray(noise(8, 9)).save(tmp_path / "a.tif", "PNG")
    tifffile.imwrite(tmp_path / "a.png", noise(8, 9))
    for name in ("a.tif", "a.png"):
        assert np.array_equal(read_image(tmp_path / name).data, noise(8, 9))


def test_an_unknown_compression_is_not_damage(tif):
    tifffile.imwrite(tif, noise(8, 9), compression="zlib")
    with tifffile.TiffFile(tif, mode="r+") as file:
        file.pages.first.tags["Compression"].overwrite(32809)
    with pytest.raises(CurvsegError, match=r"cannot be read.*THUNDERSCAN"):
        read_image(tif)


def test_masks_and_labels_as_programs_save_them(tmp_path):
    inside = np.pad(np.ones((20, 30), bool), 11)
    tifffile.imwrite(tmp_path / "bool.tif", inside)
    PIL.Image.fromarray(inside).save(tmp_path / "bits.png")
    PIL.Image.fromarray(inside * np.uint8(255)).save(tmp_path / "lossy.jpg")
    PIL.Image.fromarray(inside[..., None] * np.uint8([0, 0, 9])).save(tmp_path / "blue.png")
    PIL.Image.fromarray(inside[..., None] * np.uint8([0, 0, 0, 255])).save(tmp_path / "layer.png")
    for path in tmp_path.iterdir():
        assert np.array_equal(read_mask(path), inside), path
    picture = PIL.Image.fromarray(noise(8, 9))
    picture.putpalette(noise(768).tolist())
    picture.save(tmp_path / "labels.png")
    assert np.array_equal(read_labels(tmp_path / "labels.png").data, noise(8, 9))


def absurd_tiff(path, side, **options):
    tifffile.imwrite(path, noise(16, 16), metadata=None, **options)
    with tifffile.TiffFile(path, mode="r+") as file:
        for name in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            if name in file.pages.first.tags:
                file.pages.first.tags[name].overwrite(side, dtype=4)


def absurd_png(path, side):
    content = imagecodecs.png_encode(noise(8, 9))
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    path.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])


def absurd_ome(path, side):
    tifffile.imwrite(path, noise(8, 9), ome=True)
    tifffile.tiffcomment(path, tifffile.tiffcomment(path).replace('SizeT="1"', f'SizeT="{side}"'))


def absurd_imagej(path, side):
    tifffile.imwrite(path, noise(8, 9), description=f"ImageJ=1\nimages={side}\nframes={side}", metadata=None)


@pytest.mark.parametrize("side", [10**6, 2**31 - 1])
@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.tif", absurd_tiff),
        ("a.tif", partial(absurd_tiff, compression="zlib")),
        ("a.tif", partial(absurd_tiff, compression="zlib", tile=(16, 16))),
        ("a.tif", absurd_ome),
        ("a.tif", absurd_imagej),
        ("a.png", absurd_png),
        ("a.zarr", lambda path, side: zarr.create_array(path, shape=(side, side), chunks=(8, 8), dtype="u1")),
        (
            "a.zarr",
            lambda path, side: zarr.create_array(path, shape=(side,) * 2, chunks=(side,) * 2, dtype="u1"),
        ),
    ],
)
def test_absurd_sizes_are_refused(tmp_path, name, write, side):
    write(tmp_path / name, side)
    with pytest.raises(CurvsegError, match=name) as refusal:
        read_image(tmp_path / name)
    assert not isinstance(refusal.value.__cause__, MemoryError)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tif", b"", "empty"),
        ("a.tif", b"text", "damaged"),
        ("a.txt", b"text", "TIFF"),
        ("a.png", None, "exist"),
    ],
)
def test_unusable_files(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(CurvsegError, match=f"{name}.*{message}"):
        read_image(tmp_path / name)


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("kind", [{}, {"metadata": None}, {"imagej": True}, {"ome": True}])
def test_a_truncated_tiff_never_gives_part_of_itself(tif, monkeypatch, kind, compression, lazy):
    monkeypatch.setattr(images, "LAZY_BYTES", 0 if lazy else 10**9)
    data = noise(6, 16, 16)
    tifffile.imwrite(tif, data, compression=compression, **kind)
    content = tif.read_bytes()
    for length in range(1, len(content), 53):
        tif.write_bytes(content[:length])
        try:
            image = read_image(tif, "TYX")
        except CurvsegError as error:
            assert "copy or export it again" in str(error)
        else:
            assert np.array_equal(np.asarray(image.data), data)


def test_damage_that_shows_only_when_the_pixels_are_read_names_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(images, "LAZY_BYTES", 0)
    tifffile.imwrite(tmp_path / "a.tif", noise(64, 64), compression="zlib")
    zarr.create_array(tmp_path / "a.zarr", data=noise(64, 64))
    for name, part in [("a.tif", "a.tif"), ("a.zarr", "a.zarr/c/0/0")]:
        content = (tmp_path / part).read_bytes()
        (tmp_path / part).write_bytes(content[:-4000].ljust(len(content), b"x") if name == part else b"x")
        with pytest.raises(CurvsegError, match=f"{name} is damaged"):
            read_image(tmp_path / name).data.compute()


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_a_truncated_picture_is_refused(tmp_path, name):
    PIL.Image.fromarray(noise(64, 64)).save(tmp_path / name)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-500])
    with pytest.raises(CurvsegError, match="incomplete"):
        read_image(tmp_path / name)


@pytest.mark.skipif("CURVSEG_DATA" not in os.environ, reason="needs the data folder")
@pytest.mark.parametrize(
    ("name", "axes", "shape", "spacing"),
    [
        ("cluster.nd2", "TZCYX", (3, 10, 2, 31, 38), (0.5, 0.1678, 0.1678)),
        ("epithelium_stack.tif", "ZYX", (30, 199, 206), (1, 1, 1)),
        ("float64_epithelium.ome.tif", "YX", (199, 206), (1, 1)),
        ("gray16.png", "YX", (371, 371), None),
        ("imagej_bigendian_16bit.tif", "YX", (371, 371), (0.122, 0.122)),
        ("imagej_hyperstack_tzcyx.tif", "TZCYX", (2, 3, 2, 169, 169), (0.125, 0.1242, 0.1242)),
        ("imagej_zcyx_8bit.tif", "ZCYX", (25, 2, 50, 50), (0.05446, 0.4356, 0.4356)),
        ("imagej_zstack_calibrated.tif", "ZYX", (6, 263, 263), (3, 0.0852, 0.0852)),
        ("lzw_nuclei.tif", "YX", (1344, 1024), None),
        ("mitotic_plate.ome.zarr", "TCZYX", (1, 1, 6, 263, 263), (3, 0.0852, 0.0852)),
        ("palette_packbits_apple_cells.tif", "YX", (256, 256), None),
        ("rgba_nuclei.png", "YXC", (256, 320, 4), None),
        ("single_plane.czi", "YX", (325, 475), (1.083, 1.083)),
        ("timeseries_4frames_tagged_rgb.tif", "TYX", (4, 291, 430), None),
    ],
)
def test_real_files(name, axes, shape, spacing):
    image = read_image(Path(os.environ["CURVSEG_DATA"], "files", name))
    assert (image.axes, image.data.shape, image.rgb) == (axes, shape, axes == "YXC")
    assert image.spacing == (spacing and pytest.approx(spacing, rel=1e-3))


@pytest.mark.skipif("CURVSEG_DATA" not in os.environ, reason="needs the data folder")
def test_a_real_nd2_s_frame_times():
    folder = Path(os.environ["CURVSEG_DATA"], "files")
    assert read_image(folder / "cluster.nd2").interval == pytest.approx(10.65, abs=0.01)


@pytest.mark.parametrize(
    "options", [{"ome": True}, {"imagej": True}, {"compression": "zlib", "tile": (16, 16)}]
)
def test_a_garbled_header_raises_only_our_error(tif, options):
    tifffile.imwrite(tif, noise(16, 16), **options)
    content, rng, refused = tif.read_bytes(), np.random.default_rng(0), 0
    for _ in range(100):
        garbled = np.frombuffer(content, np.uint8).copy()
        garbled[rng.integers(250, size=2)] = rng.choice([0, 2, 127, 255], 2)
        tif.write_bytes(garbled.tobytes())
        try:
            np.asarray(read_image(tif).data[..., :16, :16])
        except CurvsegError:
            refused += 1
    assert refused > 10
