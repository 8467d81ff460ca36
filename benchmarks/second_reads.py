"""What the policy `disagreements` saves and lets through, on the real cameras' training picks.

The loop is replayed with the `quick` preset. Each pick is judged by the model that picked it. A
slip is a first grade that is one step off on the scale of retinopathy, and a miss is a referable
photograph graded as normal.
"""

from collections import Counter
from itertools import islice, pairwise

import numpy as np

from benchmarks.cameras import parser_for, prepare
from methods.decisions.second_reads import model_findings
from methods.decisions.thresholds import threshold_for_sensitivity
from methods.learners.borrowing import fit_best
from methods.learners.examples import REFERABLE
from methods.learners.linear import RidgeModel
from methods.selection.learning_curves import mean_of_runs
from methods.selection.replay import compact, folds, replay
from methods.selection.strategies.registry import DEFAULT_STRATEGY

BATCH, ROUNDS = 20, 10


def count(fold, outputs, strategy):
    from annotation.grading.policies import GradingRules, Need, Policy, decide
    from annotation.protocols import files
    from tests.support.cast import NORMAL

    protocol, counts = files.load(files.built_in_source("icdr")), Counter()
    targets = [target.name for target in protocol.targets]
    rounds = islice(replay(RidgeModel, fold, outputs, strategy, BATCH), ROUNDS)
    for (before, _), (after, _) in pairwise(rounds):
        batch, findings = after.where(~np.isin(after.ids, before.ids)), {}
        fit = fit_best(RidgeModel, outputs, before, before.where(slice(0))).fit
        if REFERABLE in fit.model.heads:
            scores = fit.out_of_fold[REFERABLE]
            sick = (before.truth[REFERABLE] == 1) & ~np.isnan(scores)
            threshold = threshold_for_sensitivity(scores, sick)
            findings = model_findings(fit.model.probabilities(batch.vectors), targets, threshold)
        for row, known in enumerate(np.isin(batch.groups, before.groups)):
            found = {} if known else findings.get(row, {})
            rules = GradingRules(Policy.DISAGREEMENTS, model_findings=frozenset(found.items()))
            dr = int(batch.truth["grade of dr"][row])
            right = NORMAL | {
                "dr": str(dr),
                "dme": "yes" if batch.truth["dme=yes"][row] == 1 else "no",
            }
            steps = {dr - 1, dr + 1} & set(range(5))
            grades = [("right grades", right), *(("slips", right | {"dr": str(n)}) for n in steps)]
            if protocol.findings(right)["referable"] == "yes":
                grades.append(("misses", NORMAL))
            for kind, grade in grades:
                counts[kind, not isinstance(decide(rules, protocol, [grade], None), Need)] += 1
    return counts


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--prevalence", type=float, help="thin the pool to this share referable")
    parser.add_argument("--strategy", default=DEFAULT_STRATEGY)
    options = parser.parse_args()
    outputs, cameras = prepare(options.home, "quick")
    for name, labels in cameras.items():
        runs = [
            count(compact(fold), outputs, options.strategy)
            for seed in options.seeds
            for fold in folds(labels, seed, options.prevalence)
        ]
        for kind in "right grades", "slips", "misses":
            totals = [(run[kind, True], run[kind, True] + run[kind, False]) for run in runs]
            shares = [stand / total for stand, total in totals if total]
            share = mean_of_runs(np.array(shares))
            print(f"{name}: {share.value:.1%} ({share.low:.1%}–{share.high:.1%}) of {kind} stand")


if __name__ == "__main__":
    main()
