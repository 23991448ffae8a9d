"""A store on S3, or on any service like it that honours `If-None-Match`.

The endpoint and credentials come from each node's own AWS settings, and are never passed on.
"""

import math
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import boto3
from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from study.errors import BadInput
from study.store.backend import Entry
from study.store.cache import NodeCache


class S3:
    check_below_bytes = 1 << 20

    def __init__(self, uri: str) -> None:
        parts = urlsplit(uri)
        if "@" in uri or parts.query:
            raise BadInput(
                "--store: give just s3://BUCKET/PREFIX. Credentials and the endpoint belong in "
                "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL"
            )
        self.uri = uri.rstrip("/")
        self._bucket, self._prefix = parts.netloc, f"{parts.path.strip('/')}/".lstrip("/")
        config = Config(connect_timeout=5, retries={"mode": "standard"}, max_pool_connections=64)
        self._client = boto3.client("s3", config=config)
        self._cache = NodeCache()

    @contextmanager
    def _as_os_errors(self, name: str) -> Iterator[None]:
        """Raise what a folder would, with no request details, which can name an access key."""
        try:
            yield
        except ClientError as error:
            code = error.response["Error"]["Code"]
            kinds = {
                **dict.fromkeys(["NoSuchKey", "404"], FileNotFoundError),
                "PreconditionFailed": FileExistsError,
            }
            raise kinds.get(code, OSError)(f"{self.uri}/{name}: {code}") from None
        except (BotoCoreError, Boto3Error) as error:
            raise OSError(f"{self.uri}/{name}: {type(error).__name__}") from None

    def read(self, name: str) -> bytes:
        with self._as_os_errors(name):
            reply = self._client.get_object(Bucket=self._bucket, Key=self._prefix + name)
            return bytes(reply["Body"].read())

    def write(self, name: str, data: bytes, **conditions: str) -> None:
        with self._as_os_errors(name):
            key = self._prefix + name
            self._client.put_object(Bucket=self._bucket, Key=key, Body=data, **conditions)

    def create(self, name: str, data: bytes) -> bool:
        try:
            self.write(name, data, IfNoneMatch="*")
        except FileExistsError:
            # A retry after a lost reply collides with its own first attempt.
            return self.read(name) == data
        return True

    def list(self, folder: str) -> dict[str, Entry]:
        prefix = f"{self._prefix}{folder}/"
        with self._as_os_errors(folder):
            paginator = self._client.get_paginator("list_objects_v2")
            return {
                item["Key"].removeprefix(prefix): Entry(
                    item["Size"], item["LastModified"].timestamp()
                )
                for page in paginator.paginate(Bucket=self._bucket, Prefix=prefix)
                for item in page.get("Contents", [])
                if not item["Key"].endswith("/")
            }

    def remove(self, name: str) -> None:
        for each in [*(f"{name}/{file}" for file in self.list(name)), name]:
            with self._as_os_errors(each):
                self._client.delete_object(Bucket=self._bucket, Key=self._prefix + each)

    @contextmanager
    def writing(self, folder: str) -> Iterator[Path]:
        def upload(path: Path) -> None:
            self._client.upload_file(str(path), self._bucket, f"{self._prefix}{folder}/{path.name}")

        with tempfile.TemporaryDirectory(prefix="nytt-") as scratch:
            yield Path(scratch)
            with self._as_os_errors(folder), ThreadPoolExecutor(4) as pool:
                tuple(pool.map(upload, Path(scratch).iterdir()))

    @contextmanager
    def reading(self, folder: str, refresh: bool = False) -> Iterator[Path]:
        files = self.list(folder)

        def download(target: Path) -> None:
            def one(name: str) -> None:
                key = f"{self._prefix}{folder}/{name}"
                self._client.download_file(self._bucket, key, str(target / Path(name).name))

            with self._as_os_errors(folder), ThreadPoolExecutor(4) as pool:
                tuple(pool.map(one, files))

        size = sum(entry.size for entry in files.values())
        with self._cache.hold(f"{self.uri}/{folder}", size, download, refresh) as path:
            yield path

    def free_bytes(self) -> float:
        return math.inf
