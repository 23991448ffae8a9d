"""Fetch the openly licensed corpora that a catalogue lists, and write a data file for them."""

import shutil
import tarfile
import tempfile
import zipfile
from pathlib import Path
from typing import Annotated, Any

import pooch
import yaml
from pydantic import Field

from study import yamlfile
from study.atomic import write_atomically
from study.console import say
from study.errors import BadInput
from study.paths import SHIPPED

CATALOGUE = SHIPPED / "data" / "downloads.yaml"
Name = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]


class Archive(yamlfile.Schema):
    url: str = Field(pattern=r"^https?://")
    checksum: str = Field(pattern=r"^(md5|sha256):[0-9a-f]+$")
    credit: str


class Catalogue(yamlfile.Schema):
    archives: dict[Name, Archive]  # each is unpacked in the folder of its name
    data: dict[str, Any]


def download(folder: Path, catalogue: Path = CATALOGUE) -> Path:
    """Returns the data file. An archive that is already unpacked is not fetched again."""
    listed = yamlfile.check(Catalogue, yamlfile.read(catalogue), str(catalogue))
    pooch.get_logger().setLevel("ERROR")
    for name, archive in listed.archives.items():
        if (folder / name).is_dir():
            continue
        say(f"Fetching {name}: {archive.credit}")
        try:
            fetched = Path(
                pooch.retrieve(archive.url, archive.checksum, f".{name}.download", folder)
            )
        except ValueError:
            raise OSError(
                f"{archive.url}: does not match its checksum, so it was not kept"
            ) from None
        except OSError as error:
            raise OSError(f"{archive.url}: cannot be fetched: {error}") from None
        _unpack(fetched, folder / name)
        fetched.unlink()
    if not (data := folder / "data.yaml").exists():  # the user may have edited it
        write_atomically(
            data, yaml.safe_dump(listed.data, sort_keys=False, allow_unicode=True).encode()
        )
    return data


def _unpack(archive: Path, folder: Path) -> None:
    """The folder appears only when it is whole. Nothing is written outside it."""
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
        (draft := Path(scratch, "draft")).mkdir()
        try:
            if zipfile.is_zipfile(archive):
                shutil.unpack_archive(archive, draft, "zip")
            else:
                with tarfile.open(archive) as tar:
                    _extract(tar, draft)
        except (tarfile.TarError, zipfile.BadZipFile) as error:
            raise BadInput(f"{folder.name}: cannot be unpacked: {error}") from None
        draft.rename(folder)


def _extract(tar: tarfile.TarFile, folder: Path) -> None:
    """Only files and folders are made, so no link can lead a later member outside.

    `extractall` has no safe filter before Python 3.11.4.
    """
    for member in tar:
        target = (folder / member.name).resolve()
        if not target.is_relative_to(folder.resolve()):
            raise tarfile.TarError(f"'{member.name}' would land outside the folder")
        if member.isdir():
            target.mkdir(parents=True, exist_ok=True)
        elif member.isfile() and (content := tar.extractfile(member)):
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("wb") as file:
                shutil.copyfileobj(content, file)
        else:
            raise tarfile.TarError(f"'{member.name}' is a link or a device, not a file")
