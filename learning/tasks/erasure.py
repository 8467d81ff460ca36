from annotation.models import Erasure
from jobs.models import Queue
from jobs.registry import task
from jobs.runner import Attempt
from learning.erasure.clearing import clear_erased


@task("learning.clear_erased", "Finish an erasure", queue=Queue.SHORT)
def clear(attempt: Attempt, *, erasure_id: int) -> None:
    clear_erased(attempt, Erasure.objects.get(pk=erasure_id))
