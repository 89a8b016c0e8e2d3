"""What every format shares: names, clear errors and atomic writes."""

import gzip
import os
import shutil
import unicodedata
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

from napari_gestalt.errors import InputError

PathLike = str | os.PathLike[str]

MAX_TEXT_BYTES = 2**30
"""The largest outline or model file. Parsing takes about ten times its size in memory."""


def suffix_of(path: Path) -> str:
    """The suffix in small letters, where `.geojson.gz` counts as one."""
    return "".join(path.suffixes[-2 if path.suffix.lower() == ".gz" else -1 :]).lower()


def stem(path: Path) -> str:
    """The name without its suffix, where `.ome.tif` and the like count as one.

    An image inside a Zarr store is named by its way there: plate.zarr/A/1/0 is plate_A_1_0.
    """
    for store in path.parents:
        if store.suffix.lower() == ".zarr":
            inner = takewhile(lambda part: part != "labels", path.relative_to(store).parts)
            return "_".join([stem(store), *inner])
    name = path.name[: len(path.name) - len(suffix_of(path))]
    return name[:-4] if name.lower().endswith(".ome") else name


def normal_stem(path: Path | str) -> str:
    """A path's stem, or a stem, as it is compared: the same however its accents are encoded."""
    return unicodedata.normalize("NFC", path if isinstance(path, str) else stem(path))


def printable(name: str) -> str:
    """A file's name with any bytes that are not valid text replaced."""
    return name.encode(errors="replace").decode()


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever a parser raises on a bad file into one error that names the file."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")
    try:
        refuse_pickle(path)
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except MemoryError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from error
    except (PermissionError, IsADirectoryError) as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from error
    except Exception as error:
        cause = f"no {error}" if isinstance(error, KeyError) else str(error) or type(error).__name__
        raise InputError(f"{path}: damaged, cut short or not {kind} ({cause}).") from error


def check_bytes(size: int) -> None:
    """Refuse an outline or model file that is too large to parse."""
    if size > MAX_TEXT_BYTES:
        raise InputError(f"its {size:,} bytes are over the limit of {MAX_TEXT_BYTES:,}.")


def read_text(path: Path) -> str:
    """The text of a file within the size limit. A `.gz` file is unpacked."""
    check_bytes(path.stat().st_size)
    if path.suffix.lower() != ".gz":
        return path.read_text(encoding="utf-8-sig")
    with gzip.open(path, "rt", encoding="utf-8-sig") as file:
        text = file.read(MAX_TEXT_BYTES + 1)
    check_bytes(len(text))
    return text


def refuse_pickle(path: Path) -> None:
    """Raise for Cellpose's `_seg.npy`, with the way to a file that can be read."""
    if path.name.lower().endswith("_seg.npy"):
        raise InputError(
            "this is a pickle, which could run any code, so it is not opened. Save the masks from "
            "Cellpose as PNG or TIFF (--save_tif, or its File menu), and give those."
        )


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden name to write to, which becomes `path` only if nothing goes wrong."""
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        if draft.is_dir() and path.is_dir():
            # No system renames a folder over another, so the old one steps aside first.
            old = path.rename(draft.with_suffix(".old"))
            try:
                draft.rename(path)
            except BaseException:
                old.rename(path)
                raise
            remove(old)
        else:
            draft.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror or error}).") from error
    finally:
        if draft.exists():
            remove(draft)


def remove(path: Path) -> None:
    """Delete a file, or the folder that is a Zarr store."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()
