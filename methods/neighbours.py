"""The vectors most like a given one, among more than fit in memory."""

import faiss
import numpy as np
from sklearn.preprocessing import StandardScaler, normalize


class Nearest:
    """Keeps the `count` nearest to `query` (d,) of all that it is shown, by cosine.

    Features differ widely in scale, so each is first standardised as in `sample` (m, d).
    """

    def __init__(self, query: np.ndarray, sample: np.ndarray, count: int) -> None:
        self._scaler = StandardScaler().fit(sample.astype(np.float32))
        self._query = self._unit(query[None])
        self._best = faiss.ResultHeap(1, count, keep_max=True)

    def consider(self, ids: np.ndarray, vectors: np.ndarray) -> None:
        """Take one chunk: `ids` (n,) and `vectors` (n, d)."""
        if count := min(len(ids), self._best.k):
            unit = self._unit(vectors)
            cosines, rows = faiss.knn(self._query, unit, count, faiss.METRIC_INNER_PRODUCT)
            self._best.add_result(cosines, ids[rows])

    def found(self) -> list[tuple[int, float]]:
        """Ids and cosines, nearest first. Call it once, after the last chunk."""
        self._best.finalize()
        pairs = zip(self._best.I[0].tolist(), self._best.D[0].tolist(), strict=True)
        return [(id, cosine) for id, cosine in pairs if id >= 0]

    def _unit(self, vectors: np.ndarray) -> np.ndarray:
        return normalize(self._scaler.transform(vectors.astype(np.float32)))
