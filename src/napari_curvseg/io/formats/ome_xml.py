"""The OME metadata of a TIFF, which may lie in a companion file and describe a set of linked files."""

import copy
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import tifffile

from napari_curvseg.io.formats.pixels import check_size
from napari_curvseg.io.messages import Unreadable
from napari_curvseg.io.stored import Steps
from napari_curvseg.io.units import step_along, unit_size

NOT_IMAGES = ("thumbnail", "label", "macro")


@dataclass(frozen=True)
class OmeImage:
    """One `Image` element, and the file that each of its `TiffData` lies in."""

    root: Element
    element: Element
    holders: list[Path]

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(dict.fromkeys(self.holders))

    @property
    def name(self) -> str:
        """Its well, if it lies in a plate, and its own name or that of its stage position."""
        label = self.element.find("{*}StageLabel")
        own = (self.element if label is None else label).get("Name", "")
        for well in self.root.iterfind("{*}Plate/{*}Well"):
            for field, reference in enumerate(well.iterfind("{*}WellSample/{*}ImageRef")):
                if reference.get("ID") == self.element.get("ID"):
                    row = int(well.attrib["Row"])
                    letters = "A" * (row >= 26) + chr(ord("A") + row % 26)
                    return f"{letters}/{int(well.attrib['Column']) + 1}/{field}"
        return own

    @property
    def _pixels(self) -> Element:
        return self.element.findall("{*}Pixels")[0]

    @property
    def steps(self) -> Steps:
        stated = self._pixels.get
        steps = {
            a: step_along(a, stated(f"PhysicalSize{a}"), stated(f"PhysicalSize{a}Unit", "um")) for a in "ZYX"
        }
        heights = self._along("Z", "PositionZ", "")
        if not steps["Z"] and len(heights) > 1:
            steps["Z"] = step_along("Z", (heights[-1] - heights[0]) / (len(heights) - 1), "um")
        return steps | {"T": step_along("T", stated("TimeIncrement"), stated("TimeIncrementUnit", "s"))}

    @property
    def scale(self) -> Steps:
        """The sizes that are given in pixels or in a reference frame."""
        stated = self._pixels.get
        return {
            axis: step_along(axis, stated(f"PhysicalSize{axis}"), "um")
            for axis in "ZYX"
            if not unit_size(axis, stated(f"PhysicalSize{axis}Unit", "um"))
        }

    @property
    def times(self) -> list[float]:
        return self._along("T", "DeltaT", "s")

    def _along(self, axis: str, name: str, unit: str) -> list[float]:
        """An attribute of the first plane at each place along an axis, unless one of them lacks it."""
        values = {
            int(plane.get(f"The{axis}", 0)): float(plane.attrib[name]) * size
            for plane in self._pixels.iterfind("{*}Plane")
            if name in plane.attrib
            and (size := unit_size(axis, plane.get(f"{name}Unit", unit)))
            and not any(int(plane.get(f"The{other}", 0)) for other in "TZC" if other != axis)
        }
        whole = len(values) == int(self._pixels.attrib[f"Size{axis}"])
        return [values[index] for index in sorted(values)] if whole else []

    @property
    def channel_names(self) -> tuple[str, ...]:
        names = tuple(channel.get("Name", "") for channel in self._pixels.iterfind("{*}Channel"))
        return names if any(names) else ()

    def alone(self) -> str:
        """OME-XML of this image alone, as tifffile needs it to read from the first of the `files`.

        Given the whole set, tifffile opens every file of it, and reads a series that lies in one piece in
        another file from the opened one.
        """
        check_size([int(self._pixels.attrib[f"Size{axis}"]) for axis in "TCZYX"], "TCZYX")
        if missing := [file.name for file in self.files if not file.is_file()]:
            raise Unreadable(f"keeps some of its pixels in {missing[0]}, which is missing: put it beside it.")
        root, image = Element("OME"), copy.deepcopy(self.element)
        root.extend([image, *self.root.findall("{*}StructuredAnnotations")])
        for data, file in zip(image.iterfind("{*}Pixels/{*}TiffData"), self.holders, strict=True):
            del data[:]
            if file != self.holders[0]:
                ElementTree.SubElement(data, "UUID", FileName=str(file)).text = str(file)
        return ElementTree.tostring(root, "unicode")


def ome_images(path: Path) -> list[OmeImage]:
    """The images that a TIFF or a companion file describes; none if it is no OME-TIFF."""
    path, root = path.absolute(), _root(path)
    pointer, known = root.find("{*}BinaryOnly"), {root.get("UUID"): path}
    if pointer is not None:
        path = path.parent / pointer.attrib["MetadataFile"]
        if not path.is_file():
            raise Unreadable(f"keeps its metadata in {path.name}, which is missing: put it beside it.")
        root = _root(path)
        known[root.get("UUID")] = path
    named = {uuid.get("FileName") for uuid in root.iterfind("{*}Image/{*}Pixels/{*}TiffData/{*}UUID")}
    alone = len(named) == 1 and "UUID" not in root.attrib and not _is_companion(path)

    def holder(data: Element) -> Path:
        """A file knows itself by its UUID, or by being the only one, since it may have been renamed."""
        uuid = data.find("{*}UUID")
        if uuid is None or alone or "FileName" not in uuid.attrib:
            return path
        return known.get(uuid.text or "", path.parent / uuid.attrib["FileName"])

    images = [
        OmeImage(root, image, list(map(holder, image.iterfind("{*}Pixels/{*}TiffData"))))
        for image in root.iterfind("{*}Image")
        if image.find("{*}Pixels/{*}TiffData") is not None
    ]
    return [image for image in images if image.element.get("Name", "").lower() not in NOT_IMAGES] or images


def description(path: Path) -> str:
    return _root(path).findtext("{*}Image/{*}Description", "")


def _is_companion(path: Path) -> bool:
    return path.suffix.lower() in (".ome", ".xml")


def _root(path: Path) -> Element:
    if _is_companion(path):
        return ElementTree.parse(path).getroot()
    with tifffile.TiffFile(path) as file:
        try:
            return ElementTree.fromstring(file.ome_metadata or "<OME/>")
        except ElementTree.ParseError:  # Micro-Manager and ImageJ describe their files in other ways too
            return Element("OME")
