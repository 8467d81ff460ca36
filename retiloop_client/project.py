"""One project on a server: its pictures in, and its labels and predictions out."""

import json
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, TypedDict, Unpack
from urllib.parse import quote

from tqdm.auto import tqdm

from retiloop_client import screening, uploading
from retiloop_client.connection import POLL_SECONDS, Connection, Row
from retiloop_client.folders import StrPath

STILL_COMPUTING = 202


class TableOptions(TypedDict, total=False):
    split: Literal["train", "validation", "test", "cohort"]
    pseudonyms: bool
    attributes: str
    """Such as `age,sex`, or `none`."""


class LabelOptions(TableOptions, total=False):
    camera: str
    resolution: str | Sequence[str]


class Project:
    """Rows are flat dictionaries for `pandas.DataFrame`, in which an id such as 007 stays text."""

    def __init__(self, server: str, slug: str, *, token: str, progress: bool = True) -> None:
        self.api, self.progress = Connection(server, token), progress
        self.address = f"projects/{quote(slug, safe='')}/"

    def labels(
        self, level: Literal["image", "eye", "patient"] = "image", **options: Unpack[LabelOptions]
    ) -> list[Row]:
        """The final labels. Fetching them counts as seeing them, as any export does."""
        return list(map(_flat, self.api.pages(f"{self.address}consensus/", level=level, **options)))

    def grades(self, **options: Unpack[LabelOptions]) -> list[Row]:
        """Each person's own answers."""
        return list(map(_flat, self.api.pages(f"{self.address}grades/", **options)))

    def predictions(
        self, camera: str, version: int | None = None, **options: Unpack[TableOptions]
    ) -> list[Row]:
        """The probabilities of the camera's newest model, or of the one with this number.

        It waits while the server computes those that are missing.
        """
        address = f"{self.address}cameras/{quote(camera, safe='')}/predictions.jsonl"
        query = {**options, "version": version}
        with tqdm(desc="Computing", disable=not self.progress, delay=POLL_SECONDS) as bar:
            while True:
                reply = self.api.request("GET", address, params=query)
                if reply.status_code != STILL_COMPUTING:
                    return [_flat(json.loads(line)) for line in reply.content.splitlines()]
                state = reply.json()
                query["version"] = state["version"]  # A round may train a newer one meanwhile.
                bar.total = state["total"] or None
                bar.update(state["done"] - bar.n)
                time.sleep(POLL_SECONDS)

    def upload_folder(
        self, folder: StrPath, **options: Unpack[uploading.ImportOptions]
    ) -> list[uploading.UploadResult]:
        """Add the pictures at any depth to the study. After a break, call it again to carry on."""
        results = uploading.upload_folder(self.api, self.address, folder, options, self.progress)
        if failed := [each for each in results if each["outcome"] == "failed"]:
            _warn_of(len(failed), f"{failed[0]['file']} {failed[0]['message']}.")
        return results

    def screen_folder(
        self,
        folder: StrPath,
        *,
        camera: str,
        details: Callable[[Path], screening.Details] | None = None,
        point: Literal["sensitive", "specific"] = "sensitive",
    ) -> screening.ScreeningResults:
        """Screen the pictures at any depth. For research only: not an approved medical device.

        `details` is given each file's path. A file without a patient is a visit of its own.
        """
        settings = {"camera": camera, "point": point}
        results = screening.screen_folder(
            self.api, self.address, folder, details, settings, self.progress
        )
        if results.unscreened:
            _warn_of(len(results.unscreened), ": ".join(min(results.unscreened.items())))
        return results


def _flat(row: Row) -> Row:
    """With each attribute as a column, under the name that it has in a CSV file."""
    attributes = row.pop("attributes", None) or {}
    return row | {f"attribute:{name}": value for name, value in attributes.items()}


def _warn_of(count: int, first: str) -> None:
    warnings.warn(f"{count:,} of the files failed. The first: {first}", stacklevel=3)
