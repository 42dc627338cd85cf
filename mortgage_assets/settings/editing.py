"""Change one study in mortgage.toml, keeping the user's comments and other settings."""

from pathlib import Path
from typing import Any

import tomlkit

from mortgage_assets.settings import built_in_studies, parse_settings


def with_study(text: str, path: Path, name: str, values: dict[str, Any] | None) -> str:
    """The text with these values set and those that are None unset; or, without values, with the study removed."""
    parse_settings(text, path)
    document = tomlkit.parse(text)
    studies = document.setdefault("studies", tomlkit.table(is_super_table=True))
    if values is None and name not in built_in_studies():
        del studies[name]
    else:
        study = studies.setdefault(name, tomlkit.table())
        for key, value in (values or {"enabled": False}).items():
            if value is not None:
                study[key] = value
            elif key in study:
                del study[key]
    parse_settings(changed := tomlkit.dumps(document), path)
    return changed
