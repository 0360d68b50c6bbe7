"""A file's bytes, unpacked, within a limit on their size."""

import gzip
import os
import zipfile
import zlib
from io import BytesIO
from pathlib import Path, PurePosixPath

from evenhand.data.bundled import BUNDLED
from evenhand.errors import InputError, listing, unknown_name

MAX_BYTES = 8 * 2**30
_BEST_GZIP_RATIO = 1_100

FilePath = str | os.PathLike[str]


def check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{name} holds more than {MAX_BYTES / 2**30:g} GB once unpacked, which is the limit: "
            "keep fewer rows or columns, or merge equal rows and give their number with --count."
        )


def read_bytes(given: FilePath) -> tuple[bytes, str]:
    """The content, and its format: "parquet", "workbook" or "text". Suffixes play no part."""
    if not os.fspath(given) or "\0" in os.fspath(given):
        raise InputError(f"{given!r} is not a path: name a file or a bundled data set.")
    path = Path(os.path.expanduser(given))
    try:
        check_size(path.stat().st_size, path.name)
        data = path.read_bytes()
        if data.startswith(b"\x1f\x8b"):
            data = _gunzip(data, path.name)
        elif data.startswith(b"PK\x03\x04"):
            data = _unzip(data, path.name)
    except FileNotFoundError:
        raise _no_such_file(path) from None
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Can't read {given} ({cause}): name a whole, readable file.") from None
    if data.startswith(b"PAR1") and b"\0" in data[:4096]:
        return data, "parquet"
    return data, "workbook" if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) else "text"


def _no_such_file(path: Path) -> InputError:
    suffixes = (".csv", ".tsv", ".txt", ".gz", ".zip", ".parquet", ".xlsx", ".xls", ".ods")
    near = [str(file) for file in sorted(path.parent.glob("*")) if file.suffix.lower() in suffixes]
    return unknown_name("file or bundled data set", path, [*BUNDLED, *near])


def _gunzip(data: bytes, name: str) -> bytes:
    if len(data) * _BEST_GZIP_RATIO > MAX_BYTES:  # gzip doesn't record a size this large
        with gzip.open(BytesIO(data)) as file:
            check_size(file.seek(MAX_BYTES + 1), name)
    return gzip.decompress(data)


def _unzip(data: bytes, name: str) -> bytes:
    """The one file in an archive. A workbook is an archive too, and stays whole."""
    with zipfile.ZipFile(BytesIO(data)) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), name)
        if {"[Content_Types].xml", "mimetype"} & {*archive.namelist()}:
            return data
        members = [
            member
            for member in archive.namelist()
            if not member.endswith("/") and not PurePosixPath(member).name.startswith(".")
        ]
        if len(members) != 1:
            raise InputError(f"{name} holds the files {listing(members)}: unpack it and name one.")
        return archive.read(members[0])
