"""The views of versions and approvals."""

from dataclasses import dataclass

from mortgage_assets.warehouse.schema import STUDY, Table, flag, integer, number, text


@dataclass(frozen=True)
class Register(Table):
    """A table that is kept with the versions, since no run could build it again."""

    def file_name(self, key: str, step: str = "") -> str:
        return f"versions/{key}.{self.name}.parquet"


VERSION = text("version", "The version's id, which follows from its content", required=True)
_DESCRIPTION = (
    STUDY,
    VERSION,
    text("model", "The model that it scores with"),
    text("created_at", "When it was first built, in UTC"),
    number("threshold", "It declines from this PD"),
)
STORED_VERSIONS = Register("stored_versions", "A version that is kept under `versions/`.", _DESCRIPTION)
APPROVALS = Register(
    "approvals",
    "An approval. The latest of a study is in force, unless its version was removed.",
    (
        STUDY,
        integer("sequence", "Its place in the study's history, from 1"),
        VERSION,
        text("action", "What was done", values=("approved", "removed")),
        text("approved_by", "The name that was given"),
        text("approved_at", "When, in UTC"),
        text("note", "Why"),
        text("open_concerns", "The concerns and missing evidence at that time, one a line"),
    ),
)
MODEL_VERSIONS = Table(
    "model_versions",
    "A version of a study's model, with its policy and reasons.",
    (
        *_DESCRIPTION,
        flag("is_approved", "It is the version that scores now"),
        text("approved_by", "Who approved it, if it is approved now"),
        text("approved_at", "When, in UTC"),
    ),
    query="""SELECT v.*, a.version IS NOT NULL AS is_approved, a.approved_by, a.approved_at
        FROM stored_versions v LEFT JOIN (
            FROM approvals QUALIFY sequence = max(sequence) OVER (PARTITION BY study)
        ) a ON a.study = v.study AND a.version = v.version AND a.action = 'approved'
        ORDER BY v.study, v.created_at""",
)
