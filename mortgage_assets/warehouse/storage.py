"""Files that are written whole or not at all, and JSON under a format version."""

import hashlib
import json
import os
import uuid
from pathlib import Path
from typing import Any

from mortgage_assets.errors import MortgageError

FORMAT_VERSION = 2


class DamagedFile(MortgageError):
    """A file that the home stored can no longer be read."""


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


def flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def write_atomically(path: Path, content: str) -> None:
    """Readers see the old content or the new, whenever this process dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_text(content, encoding="utf-8")
        flush(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: Path, content: dict[str, Any]) -> None:
    """Store JSON under the current format version. NumPy values become plain ones."""
    write_atomically(path, json.dumps({"format": FORMAT_VERSION} | content, default=lambda value: value.tolist()))


def read_json(path: Path) -> dict[str, Any]:
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
    except ValueError as error:
        raise DamagedFile(f"{path} is damaged ({error}). Delete it and run again.") from None
    if not isinstance(content, dict):
        raise DamagedFile(f"{path} is damaged. Delete it and run again.")
    if (version := content.pop("format", 0)) > FORMAT_VERSION:
        raise MortgageError(f"{path} has format {version}, from a later release. Upgrade mortgage-assets to open it.")
    return content
