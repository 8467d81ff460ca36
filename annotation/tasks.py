from annotation.queue.resolving import resolve_anew
from jobs.models import Queue
from jobs.registry import task

task("annotation.resolve_anew", queue=Queue.SHORT)(resolve_anew)
