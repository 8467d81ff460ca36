"""A model version's reports and its bundle."""

from inference.model_file import BundleFormat
from jobs.models import Queue
from jobs.registry import task
from jobs.runner import Attempt
from learning.models import ModelVersion, Report
from learning.reports.building import build, embed_lacking
from learning.versions.downloads import store_bundle


@task("learning.embed_for_report", "Embed for a report", queue=Queue.LONG)
def embed_for_report(attempt: Attempt, *, report_id: int) -> None:
    embed_lacking(attempt, Report.objects.get(pk=report_id))


# Five fits of a patch model take minutes, and batches are picked on the short queue.
@task("learning.slow_report", "Make a patch model's report", queue=Queue.LONG)
@task("learning.report", "Make a report", queue=Queue.SHORT)
def report(attempt: Attempt, *, report_id: int) -> None:
    build(attempt, Report.objects.get(pk=report_id))


# It takes seconds, and somebody is waiting. On the long queue, it could wait out a fine-tune.
@task("learning.make_bundle", "Make a bundle", queue=Queue.SCREENING)
def make_bundle(
    attempt: Attempt, *, version_id: int, format: str = BundleFormat.SAFETENSORS
) -> None:
    from learning.versions.bundles import bundle_of, file_of

    version, kind = ModelVersion.objects.get(pk=version_id), BundleFormat(format)
    bundle = bundle_of(version)
    store_bundle(attempt, version, kind, file_of(bundle, kind), bundle.about)
