"""Fail if code outside `sources` names a source, or code outside `models` names a credit model.

It looks at imports, and at texts that are exactly such a name or begin as the name of one of a source's tables does.
"""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

from mortgage_assets.models.interface import CREDIT_MODELS
from mortgage_assets.sources.interface import SOURCES

PACKAGE = Path(__file__).parents[1] / "mortgage_assets"
EXEMPT = {
    "__init__.py": "it exports the public `Scorecard`",
    "cli/fetch.py": "its commands are named after what they download",
    "cli/simulate.py": "its options are named after the layouts that it writes",
}


def _guarded() -> dict[str, tuple[set[str], set[str]]]:
    """By the package that may use them: the names, and the folders that may not be imported."""
    sources = {name for name, source in SOURCES.items() if source.study_rows and source.families}
    models = {name for name, model in CREDIT_MODELS.items() if model.estimator}
    folders = {folder.name for folder in (PACKAGE / "models").iterdir() if (folder / "estimator.py").exists()}
    return {"sources": (sources, sources), "models": (models, folders)}


def _is_comparison_with_source(node: ast.AST) -> bool:
    if not isinstance(node, ast.Compare):
        return False
    sides = [node.left, *node.comparators]
    has_source = any(isinstance(side, ast.Attribute) and side.attr == "source" for side in sides)
    return has_source and any(isinstance(side, ast.Constant | ast.Tuple) for side in sides)


def leaks(text: str, home_package: str) -> Iterator[tuple[int, str]]:
    """The line and description of each leak in the code of a module that lies in `home_package`."""
    for package, (names, folders) in _guarded().items():
        if package == home_package:
            continue
        modules = [f"mortgage_assets.{package}.{folder}." for folder in folders]
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.ImportFrom):
                imported = [f"{node.module}.{alias.name}." for alias in node.names]
                if any(name.startswith(tuple(modules)) for name in imported):
                    yield node.lineno, f"imports {node.module}"
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                prefixes = [f"{name}_" for name in names] if package == "sources" else []
                if node.value in names or node.value.startswith((*prefixes, *modules)):
                    yield node.lineno, f"names {node.value!r}"
            elif package == "sources" and _is_comparison_with_source(node):
                yield getattr(node, "lineno", 0), "tests a source's name"


def main() -> int:
    faults = []
    for path in sorted(PACKAGE.rglob("*.py")):
        relative = path.relative_to(PACKAGE)
        if relative.as_posix() not in EXEMPT:
            found = leaks(path.read_text(encoding="utf-8"), relative.parts[0])
            faults += [f"{PACKAGE.name}/{relative}:{line}: {what}" for line, what in found]
    print("\n".join(faults) or "No source's or model's name has leaked.")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
