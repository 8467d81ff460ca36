from annotation.export.snapshots import make_snapshot
from annotation.grading.consensus import resolve_anew
from annotation.importing import background
from annotation.photographs import traits
from annotation.photographs.modalities import examine_modalities
from annotation.projects.settings import limit_to_fields
from jobs.models import Queue
from jobs.registry import task

task("annotation.resolve_anew", "Apply a new policy", queue=Queue.SHORT)(resolve_anew)
task("annotation.limit_to_fields", "Apply the graded fields", queue=Queue.SHORT)(limit_to_fields)
task("annotation.examine_modalities", "Check modalities", queue=Queue.LONG)(examine_modalities)
task(traits.TASK, "Measure frames and colours", queue=Queue.LONG)(traits.measure_traits)
task("annotation.import", "Import", queue=Queue.SHORT)(background.work)
task("annotation.import_zip", "Import a ZIP file", queue=Queue.LONG)(background.work)
task("annotation.snapshot", "Make a snapshot", queue=Queue.SHORT)(make_snapshot)
task("annotation.archive", "Make a snapshot with pictures", queue=Queue.LONG)(make_snapshot)
