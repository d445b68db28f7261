"""What `--data` names: a folder, a zip, a data.yaml, or one file of labels."""

import os
from contextlib import suppress
from pathlib import Path

from compress.data import data_yaml, pictures
from compress.data.archive import unpacked
from compress.data.listing import Listing, files_under, name_of, suffix_of
from compress.errors import InputError
from compress.system.names import printable

_SET_FILES = (".json", ".csv", ".xml")  # Each can hold the labels of a whole set.
_READ = {*pictures.SUFFIXES, *pictures.UNREAD, *data_yaml.SUFFIXES, *_SET_FILES, ".txt", ".names", ".labels"}


def listing_of(path: Path) -> Listing:
    """The files of the set."""
    if (kind := _kind(path)) == "folder":
        return _with_outside_splits(Listing(path, files_under(path)))
    if kind == ".zip":
        return Listing(root := unpacked(path), files_under(root))
    return _around_yaml(path) if kind in data_yaml.SUFFIXES else _around_labels(path)


def data_files(path: Path) -> list[Path]:
    """Every file whose change could change the set. Our own output is not among them."""
    if _kind(path) == ".zip":
        return [path]
    listing = listing_of(path)
    return [listing.root / file for file in listing.files(*_READ)]


def data_name(path: Path) -> str:
    """What to call the set, in a report or as a run folder."""
    if (kind := _kind(path)) == "folder":
        return printable(path.resolve().name)
    if kind == ".zip" or (kind in data_yaml.SUFFIXES and path.stem.lower() not in ("data", "dataset")):
        return printable(path.stem)
    folder = path.absolute().parent
    return data_name(folder.parent if folder.name.lower() in ("annotations", "labels") else folder)


def _kind(path: Path) -> str:
    if path.is_dir():
        return "folder"
    if not path.is_file():
        raise InputError(f"{path}: no such folder or file. Give the folder that holds the pictures and their labels.")
    if path.suffix.lower() not in (".zip", *data_yaml.SUFFIXES, *_SET_FILES):
        raise InputError(f"{path}: not a data set. Give a folder, a zip, a data.yaml, or a COCO, CVAT or CSV file.")
    return path.suffix.lower()


def _with_outside_splits(listing: Listing) -> Listing:
    """With the pictures and labels that its data.yaml puts outside the folder."""
    root = listing.real("")
    for file in sorted(listing.files(*data_yaml.SUFFIXES), key=lambda file: name_of(file) != "data.yaml"):
        with suppress(InputError):  # The reader reports it.
            if "names" in (settings := data_yaml.read_settings(listing.root / file)):
                found = [each.path for each in data_yaml.targets(listing.real(file), settings, root) if each.path]
                needed = [path for target in found for path in data_yaml.needed_by(target)]
                outside = [path for path in needed if not path.is_relative_to(root) and not root.is_relative_to(path)]
                return Listing(listing.root, [*listing.all, *_files_at(listing, outside)]) if outside else listing
    return listing


def _around_yaml(file: Path) -> Listing:
    """Only what it names, so that other sets may lie beside it."""
    settings = data_yaml.read_settings(file)
    if not settings:
        raise InputError(f"{file}: it has no `names:` or `train:`, as a data.yaml does. Give the set's folder.")
    here = Listing(file.parent, [])
    targets = data_yaml.targets(here.real(file.name), settings, here.real(""))
    found = [each.path for each in targets if each.path]
    if targets and not found:
        raise InputError(f"{file}: its {targets[0].split} is {targets[0].stated}, which is missing. Correct the path.")
    files = _files_at(here, [path for target in found for path in data_yaml.needed_by(target)])
    if not all(path.is_dir() for path in found) or not any(suffix_of(each) == ".txt" for each in files):
        files += files_under(file.parent)  # A list may be another machine's, and labels may lie elsewhere.
    return Listing(file.parent, [file.name, *(each for each in files if suffix_of(each) not in data_yaml.SUFFIXES)])


def _around_labels(file: Path) -> Listing:
    """The file and the pictures under its folder, or else under the folder above, as with COCO's `annotations`."""
    for root in (file.parent, file.parent.resolve().parent):
        found = [each for each in files_under(root) if suffix_of(each) in (*pictures.SUFFIXES, *pictures.UNREAD)]
        if found:
            break
    name = os.path.relpath(file.parent.resolve() / file.name, root.resolve())
    return Listing(root, [name, *found])


def _files_at(listing: Listing, paths: list[Path]) -> list[str]:
    files = []
    for path in dict.fromkeys(paths):
        name = listing.name(path)
        files += [f"{name}/{file}".removeprefix("./") for file in files_under(path)] if path.is_dir() else [name]
    return files
