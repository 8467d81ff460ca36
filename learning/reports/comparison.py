"""Two versions of a camera's model on the very same photographs."""

import numpy as np

from learning.models import ModelVersion
from learning.outside.reporting import gaps_in
from learning.reports.contrasts import main_figures, paired
from learning.reports.samples import Trial
from learning.reports.schemas import LEVELS, ComparedSet, ComparedTarget, VersionPair
from learning.reports.sets import JudgedSet
from learning.sources.judging import check_for, shortcuts_in


def compare(judged: JudgedSet, version: ModelVersion, against: ModelVersion) -> ComparedSet:
    """Each difference is the figure of `version` less that of `against`."""
    both = [judged.predictions(each) for each in (against, version)]
    shared = np.intersect1d(both[0].ids, both[1].ids)
    both = [each.where(np.isin(each.ids, shared)) for each in both]
    compared = ComparedSet(**dict(judged.summary(shared, both[0].groups)))
    if not compared.has_figures:
        return compared
    before, after = map(judged.sample, both)
    compared.gaps = gaps_in({version: after, against: before})
    check = check_for(judged.camera, after)
    compared.shortcuts = {
        model.title: found
        for model, sample in ((version, after), (against, before))
        if (found := shortcuts_in(check, sample))
    }
    compared.targets = [
        ComparedTarget(
            name=target.name,
            label=target.label,
            levels={
                key: _pair(*(each.gradable(target.name, level) for each in (before, after)))
                for level, key in LEVELS.items()
            },
        )
        for target in judged.camera.project.protocol.targets
        if before.knows(target.name) and after.knows(target.name)
    ]
    compared.as_screened = {
        key: _pair(before.as_screened(level), after.as_screened(level))
        for level, key in LEVELS.items()
    }
    return compared


def _pair(before: Trial, after: Trial) -> VersionPair:
    known = ~np.isnan(before.truth + after.truth)
    before, after = before.where(known), after.where(known)
    return VersionPair(
        version=main_figures(after), against=main_figures(before), difference=paired(before, after)
    )
