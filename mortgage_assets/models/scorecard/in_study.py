"""The scorecard as a study's model: its settings, its calibration, and the tables and findings that it adds."""

from typing import Self

import numpy as np
import pyarrow as pa

from mortgage_assets.models.calibration import Calibration
from mortgage_assets.models.scorecard.estimator import Scorecard
from mortgage_assets.models.scorecard.table import Remark
from mortgage_assets.models.tables import SCORECARD, SCORECARD_FEATURES
from mortgage_assets.studies.dataset import Dataset
from mortgage_assets.warehouse.catalogue import connect
from mortgage_assets.warehouse.stage import Stage


class StudyScorecard(Scorecard):
    @classmethod
    def for_study(cls, stage: Stage, train: Dataset) -> Self:
        return cls(settings=stage.study.scorecard, features=train.study.features)

    def _tell(self, remarks: list[Remark]) -> None:
        """They become findings, so the many refits of a study warn of nothing."""
        self._remarks = remarks

    def calibrate(self, stage: Stage, held_out: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> Calibration:
        """A straight line, which goes into the points, so that the whole points are the score."""
        calibration = super().calibrate(stage, held_out, y, weights)
        self.rescale(calibration.slope, float(calibration(np.zeros(1))[0]))
        return calibration

    def publish(self, stage: Stage, data: Dataset) -> None:
        used = data.X[list(self.points_)]
        with connect(stage.inputs) as connection:
            by_sql = connection.from_arrow(pa.table(used)).project(f"{self.sql()} AS points").fetchnumpy()["points"]
        differing = int((by_sql != self.points(used)).sum())
        stage.check("sql_agrees", not differing, f"SQL and Python differ on {differing:,} of {len(used):,} rows")
        stage.study_file("scorecard.sql").write_text(self.sql() + "\n", encoding="utf-8")
        stage.write(SCORECARD, self.table())
        features = [
            {
                "feature": name,
                "shape": bins.shape,
                "information_value": bins.information_value,
                "coefficient": self.coefficients_.get(name),
                "removed_because": self.removed_.get(name),
            }
            for name, bins in self.bins_.items()
        ]
        stage.write(SCORECARD_FEATURES, features)
        for kind, values in self._remarks:
            stage.find(kind, **values)
            stage.summary.append(kind.wording.format(**values))
