from jobs.models import Queue
from jobs.registry import task
from jobs.runner import Attempt
from learning.downloads import store_bundle
from learning.models import ModelVersion


# It takes seconds, and somebody is waiting. On the long queue, it could wait out a fine-tune.
@task("learning.make_bundle", queue=Queue.SCREENING)
def make_bundle(attempt: Attempt, *, version_id: int) -> None:
    from learning.bundles import bundle_of

    version = ModelVersion.objects.get(pk=version_id)
    bundle = bundle_of(version)
    store_bundle(attempt, version, bundle.to_bytes(), bundle.about)
