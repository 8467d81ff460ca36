"""A preset's AUROC for `referable` on each real camera, cross-validated by patient."""

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold

from benchmarks.cameras import FOLDS, parser_for, prepare
from methods.heads import fit_head


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--preset", default="quick")
    options = parser.parse_args()
    for name, labels in prepare(options.home, options.preset).items():
        areas = []
        for seed in options.seeds:
            folds = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=seed)
            for rows in folds.split(labels.vectors, labels.referable, labels.groups):
                train, test = map(labels.where, rows)
                head = fit_head(train.vectors, train.referable, train.groups).head
                areas.append(roc_auc_score(test.referable, head.probabilities(test.vectors)))
        print(f"{name}: {len(labels):,} photographs, AUROC {np.mean(areas):.3f}")


if __name__ == "__main__":
    main()
