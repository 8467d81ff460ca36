from learning.models.doubts import Doubt
from learning.models.embeddings import Embedding, Shard
from learning.models.enquiries import Enquiry
from learning.models.plans import Plan, ProjectPlan
from learning.models.rounds import Pick, Round
from learning.models.tuning import Tuning
from learning.models.versions import ModelVersion

__all__ = [
    "Doubt",
    "Embedding",
    "Enquiry",
    "ModelVersion",
    "Pick",
    "Plan",
    "ProjectPlan",
    "Round",
    "Shard",
    "Tuning",
]
