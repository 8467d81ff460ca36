from annotation.export.snapshots import make_snapshot
from annotation.grading.consensus import resolve_anew
from annotation.importing import background
from annotation.photographs import traits
from annotation.photographs.modalities import examine_modalities
from annotation.projects.settings import limit_to_fields
from jobs.models import Queue
from jobs.registry import task

task("annotation.resolve_anew", queue=Queue.SHORT)(resolve_anew)
task("annotation.limit_to_fields", queue=Queue.SHORT)(limit_to_fields)
task("annotation.examine_modalities", queue=Queue.LONG)(examine_modalities)
task(traits.TASK, queue=Queue.LONG)(traits.measure_traits)
task("annotation.import", queue=Queue.SHORT)(background.work)
task("annotation.import_zip", queue=Queue.LONG)(background.work)
task("annotation.snapshot", queue=Queue.SHORT)(make_snapshot)
task("annotation.archive", queue=Queue.LONG)(make_snapshot)
