"""What the gate makes of a report's model, for the report's first screen."""

from learning.models import ModelVersion
from learning.reports.paper.schemas import GateAnswer
from learning.reports.schemas import SetSummary
from learning.versions.gate import judge_on_test, left_to_judge_on, models_tried


def gate_answer(version: ModelVersion, test: SetSummary) -> GateAnswer:
    """This changes no standing: a manager puts a version before the gate."""
    judgement = judge_on_test(version) if test.has_figures else None
    wanted = (judgement.more_patients or judgement.more_referable_patients) if judgement else 0
    return GateAnswer(
        judgement=judgement,
        left_to_grade=left_to_judge_on(version, wanted=wanted or test.more_patients),
        models_tried=models_tried(version.camera, version),
    )
