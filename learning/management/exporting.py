"""What the commands that export predictions and embeddings share."""

from pathlib import Path

from django.core.management.base import BaseCommand

from annotation.errors import Refusal
from annotation.management.exporting import write_output
from jobs.foreground import finish
from jobs.models import Status
from learning.exports.computing import computing, failure_of
from learning.exports.embeddings import EmbeddingsExport
from learning.exports.predictions import PredictionsExport
from learning.exports.rows import in_words

MOST_JOBS = 3
"""Photographs may keep arriving. Those that come later get a row that says so."""


def run_export(
    command: BaseCommand,
    export: PredictionsExport | EmbeddingsExport,
    output: Path | None,
    what: str,
) -> None:
    """Compute what is lacking, write the file, and describe it on standard error."""
    if output and not output.parent.is_dir():  # Computing can take hours.
        raise Refusal(f"{output} cannot be written: there is no folder {output.parent}.")
    for _ in range(MOST_JOBS):
        if not (job := computing(export.wanted, actor=None)):
            break
        if (job := finish(job, "compute")).status != Status.DONE:
            raise failure_of(job)
    write_output(output, command.stdout, export.download())
    for sentence in [f"Wrote {what} for {in_words(export.tally)}", *export.notes()]:
        command.stderr.write(sentence, str)
