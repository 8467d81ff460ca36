"""More examples for a starter: a camera's healthy photographs with lesions drawn on them.

Real early disease is scarce, and looks different on each camera. A drawn example differs from its
healthy twin in the lesions alone, which teaches detectors that carry over to other cameras.
"""

import io
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from annotation.importing.sources import from_path
from annotation.protocols.schema import Protocol
from imaging.render import as_jpeg, render
from imaging.synthetic.grafting import with_moderate_retinopathy
from inference.encoders.recipe import Recipe
from learning.simulation.folder import FolderExamples
from learning.simulation.vectors import cached_vectors
from learning.training.outputs import grade_of, truth_of
from methods.learners.examples import REFERABLE, Examples
from methods.learners.patch_features import by_reference
from methods.learners.training_set import join_examples

DRAWN_SHARE = 0.4
"""Drawn examples for each real one."""
MODERATE = {"gradable": "yes", "dr": "2"}


def with_drawn_examples(
    real: FolderExamples, icdr: Protocol, recipe: Recipe, cache: Path
) -> Examples:
    """Add to examples of the `icdr` protocol. Each belongs to the patient whose retina it shows."""
    grade = real.truth[grade_of(icdr.scales[0]).name]
    healthy = np.flatnonzero((grade == 0) & (real.truth[REFERABLE] == 0))
    if not len(healthy):
        return real
    random = np.random.default_rng(0)
    rows = np.resize(random.permutation(healthy), round(DRAWN_SHARE * len(real)))
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for number, row in enumerate(rows):
            field = render(io.BytesIO(real.sources[row].read()), recipe.size, square=True)
            drawn = Image.fromarray(with_moderate_retinopathy(np.asarray(field), random))
            (folder / f"{number:07}.jpg").write_bytes(as_jpeg(drawn))
        files = sorted(from_path(folder).sources, key=lambda source: source.file.name)
        grids = cached_vectors(folder, files, [recipe], cache)
    label = (MODERATE, icdr.findings(MODERATE))
    examples = Examples(
        vectors=by_reference(grids.values()),
        truth=truth_of(icdr, [label] * len(grids)),
        groups=real.groups[rows[list(grids)]],
        representative=np.zeros(len(grids), bool),
    )
    return join_examples([real, examples])
