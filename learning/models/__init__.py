from learning.models.arrivals import Arrival, Feed, SeenFile
from learning.models.doubts import Doubt
from learning.models.embeddings import Embedding, Shard
from learning.models.enquiries import Enquiry
from learning.models.outside import OutsideAnswer, OutsideModel
from learning.models.plans import Plan, ProjectPlan, StarterFile
from learning.models.promotions import Gate, Look, Promotion
from learning.models.reports import Report
from learning.models.rounds import Pick, Round
from learning.models.scores import Score
from learning.models.screenings import ScreenedEye, ScreenedImage, ScreenedVisit, Screening, SignOff
from learning.models.scrutiny import Cause, Coding, Heatmap, RobustnessTest
from learning.models.tuning import Tuning
from learning.models.versions import BundleFile, ModelVersion

__all__ = [
    "Arrival",
    "BundleFile",
    "Cause",
    "Coding",
    "Doubt",
    "Embedding",
    "Enquiry",
    "Feed",
    "Gate",
    "Heatmap",
    "Look",
    "ModelVersion",
    "OutsideAnswer",
    "OutsideModel",
    "Pick",
    "Plan",
    "ProjectPlan",
    "Promotion",
    "Report",
    "RobustnessTest",
    "Round",
    "Score",
    "ScreenedEye",
    "ScreenedImage",
    "ScreenedVisit",
    "Screening",
    "SeenFile",
    "Shard",
    "SignOff",
    "StarterFile",
    "Tuning",
]
