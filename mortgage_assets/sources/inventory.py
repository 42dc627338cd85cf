"""The files that a home knows: read in place, remembered, and opened again only when they change."""

import os
import pkgutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from mortgage_assets.errors import MortgageError, UsageError, nearest
from mortgage_assets.sources.interface import SOURCES
from mortgage_assets.sources.reading.archives import may_hold_data
from mortgage_assets.sources.reading.member import Member
from mortgage_assets.warehouse import machine
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.ownership import claim, is_home
from mortgage_assets.warehouse.step import Family, Step
from mortgage_assets.warehouse.storage import digest, file_hash, read_json, write_json


@dataclass
class Inventory:
    members: list[Member] = field(default_factory=list)
    """Each distinct content once."""
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def keys(self, family: Family) -> list[str]:
        return sorted({key for member in self.members if member.kind in family.file_kinds for key in member.keys})

    def of(self, family: Family, key: str) -> list[Member]:
        return [member for member in self.members if member.kind in family.file_kinds and key in member.keys]


def _load(home: Home) -> dict[str, Any]:
    file = home.root / "inputs.json"
    return read_json(file) if file.exists() else {"paths": [], "removed": [], "files": {}}


def stored_name(home: Home, path: Path) -> str:
    """Paths inside the home are kept relative to it, so that the home can move."""
    path = path.expanduser().resolve()
    return path.relative_to(home.root).as_posix() if path.is_relative_to(home.root) else str(path)


def _candidates(home: Home, state: dict[str, Any]) -> Iterator[tuple[str, list[int]]]:
    """Each watched file's stored name, size and time of change."""
    for root in _watched(state):
        found = [root] if (home.root / root).is_file() else []
        for folder, folders, names in os.walk(home.root / root, followlinks=True):
            if is_home(Path(folder)) or len(Path(folder).parts) > 60:
                folders.clear()  # A home is not an input, and links may form a loop.
                continue
            folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "__MACOSX")
            inner = Path(root) / Path(folder).relative_to(home.root / root)
            found += [(inner / name).as_posix() for name in sorted(names) if may_hold_data(name)]
        for name in found:
            if (path := home.root / name).is_file() and not any(Path(name).is_relative_to(r) for r in state["removed"]):
                yield name, [path.stat().st_size, path.stat().st_mtime_ns]


def signature(home: Home) -> list[tuple[str, list[int]]]:
    """Equal on two looks if no watched file appeared or grew in between."""
    return list(_candidates(home, _load(home)))


def unseen(home: Home) -> list[str]:
    """Watched files that are new or have changed since the last scan."""
    state = _load(home)
    return [
        str(home.root / name)
        for name, stat in _candidates(home, state)
        if state["files"].get(name, {}).get("stat") != stat
    ]


def scan(home: Home, add: Iterable[Path] = ()) -> Inventory:
    """Remember these paths too, and identify every file that is new or has changed."""
    claim(home)
    added = [stored_name(home, path) for path in add]
    with home.lock("inputs"):
        state = _load(home)
        before = _load(home)
        state["paths"] = list(dict.fromkeys([*state["paths"], *added]))
        state["removed"] = [r for r in state["removed"] if not any(Path(r).is_relative_to(a) for a in added)]
        present = dict(_candidates(home, state))
        files = state["files"]
        if state.get("readers") != (readers := _readers_version()):
            state["readers"] = readers
            for entry in files.values():
                # A later reader may know what an earlier one did not.
                if entry["problems"] or entry["unknown"] or not all(member["rows"] for member in entry["members"]):
                    entry["stat"] = []
        changed = [name for name, stat in present.items() if files.get(name, {}).get("stat") != stat]
        if changed:
            from tqdm.contrib.concurrent import thread_map

            found = thread_map(
                lambda name: _identify(home, name, present[name], files.get(name, {}).get("members", [])),
                changed,
                max_workers=machine.workers(),
                desc="Identifying files",
                unit="file",
                delay=1,
                leave=False,
                disable=None,
            )
            files.update(zip(changed, found, strict=True))
            _review(home, files, present)
        mistakes = _drop_mistakes(home, state, added)
        # A file that has gone is remembered, so that what was built from it stays, unless it has only moved.
        here = {m["content"] for name in present if name in files for m in files[name]["members"]}
        for name in files.keys() - present.keys():
            files[name]["members"] = [m for m in files[name]["members"] if m["content"] not in here]
            if not files[name]["members"]:
                del files[name]
        if state != before:
            write_json(home.root / "inputs.json", state)
    inventory = _summarize(home, state)
    inventory.problems += mistakes
    return inventory


def _readers_version() -> str:
    return digest([(step.name, step.version) for source in SOURCES.values() for step in source.steps if step.files])


def _identify(home: Home, name: str, stat: list[int], old: list[dict[str, Any]]) -> dict[str, Any]:
    from mortgage_assets.sources.identify import identify

    home.scratch.mkdir(parents=True, exist_ok=True)
    try:
        members, problems, unknown = identify(home.root / name, home.scratch)
    except OSError as error:  # The disk or the permissions may be at fault, so look again next time.
        members, unknown, stat = [], [], []
        problems = [f"{Path(name).name}: {error.strerror}."]
    records: list[Any] = [asdict(member) | {"path": ""} for member in members]
    held = [(member.kind, set(member.rows)) for member in members]
    lost = [record for record in old if (record["kind"], set(record["rows"])) not in held]
    if lost and not members and not problems:
        problems = [f"{Path(name).name}: it no longer holds data of a known kind."]
    if problems:  # What a spoiled file used to hold keeps its partitions, which are then stale instead of gone.
        records += [record | {"trouble": problems[0]} for record in lost]
    return {"stat": stat, "members": records, "problems": problems, "unknown": unknown}


def _review(home: Home, files: dict[str, Any], present: dict[str, list[int]]) -> None:
    """Let each source look at all of its readable files together."""
    records = [(name, record) for name in present for record in files[name]["members"] if not record["trouble"]]
    for source in SOURCES.values():
        own = [(name, record) for name, record in records if source.reads(record["kind"])]
        if not source.review_files or not own:
            continue
        members = [Member(**record | {"path": str(home.root / name)}) for name, record in own]
        pkgutil.resolve_name(source.review_files)(members)
        for (_, record), member in zip(own, members, strict=True):
            record.update(asdict(member), path="")


def _drop_mistakes(home: Home, state: dict[str, Any], added: list[str]) -> list[str]:
    """A path that was just named and holds nothing usable is reported once and not remembered."""
    problems = []
    for root in added:
        under = {name: entry for name, entry in state["files"].items() if Path(name).is_relative_to(root)}
        if not any(entry["members"] for entry in under.values()):
            problems += [problem for entry in under.values() for problem in entry["problems"]] or [
                f"{home.root / root}: no agency's data was found in it. For a table of your own, use `mortgage study`."
            ]
            state["paths"].remove(root)
            for name in under:
                del state["files"][name]
    return list(dict.fromkeys(problems))


def _summarize(home: Home, state: dict[str, Any]) -> Inventory:
    inventory = Inventory()
    by_content: dict[str, Member] = {}
    unknown: list[str] = []
    for name, entry in sorted(state["files"].items()):
        path = home.root / name
        if is_present := path.is_file():
            inventory.problems += entry["problems"]
            unknown += entry["unknown"]
        else:
            inventory.notes.append(f"{path} is out of reach. What was built from it is kept.")
        for record in entry["members"]:
            member = Member(**record | {"path": str(path)})
            if not is_present:
                member.trouble = f"{path} is out of reach. Put it back, or drop it with `mortgage remove`."
            if member.content not in by_content or by_content[member.content].trouble:
                by_content[member.content] = member
    if unknown:
        more = " …" if len(unknown) > 8 else ""
        inventory.notes.append(f"Passed over, as no known layout: {', '.join(unknown[:8])}{more}")
    inventory.members = list(by_content.values())
    return inventory


def remembered(home: Home) -> Inventory:
    """The inventory as of the last scan."""
    return _summarize(home, _load(home))


def hashes_of_partition(home: Home, step: Step, key: str, found: Inventory) -> list[str]:
    return sorted(member.content for member in found.of(step.family, key))


def _is_replaced(lost: Member, usable: list[Member]) -> bool:
    sources = [source for source in SOURCES.values() if source.is_replaced and source.reads(lost.kind)]
    return any(pkgutil.resolve_name(source.is_replaced)(lost, usable) for source in sources)


def readable(home: Home, family: Family, key: str) -> list[Member]:
    """A partition's files. One that cannot be read stops the build, unless others have taken its place."""
    members = remembered(home).of(family, key)
    usable = [member for member in members if not member.trouble]
    for member in members:
        if member.trouble and not _is_replaced(member, usable):
            raise MortgageError(member.trouble)
    if not usable:
        raise MortgageError(f"No input file has rows of {key}. Add one with `mortgage run PATH`.")
    return usable


def content_of(home: Home, path: Path) -> str | None:
    """An own table's hash, computed again only if its size or time has changed. The last one if it is out of reach."""
    note = home.root / "manifests" / "tables" / f"{digest(stored_name(home, path))}.json"
    known = read_json(note) if note.exists() else {}
    if path.is_file() and known.get("stat") != (stat := [path.stat().st_size, path.stat().st_mtime_ns]):
        known = {"stat": stat, "content": file_hash(path)}
        with suppress(OSError):  # A home that is read-only can still be looked at.
            write_json(note, known)
    return known.get("content")


def known_files(home: Home) -> list[Path]:
    """Every input file that the home knows or watches."""
    state = _load(home)
    return [home.root / name for name in {*state["files"], *dict(_candidates(home, state))}]


def _meant_by(home: Home, state: dict[str, Any], target: str) -> str:
    """The one input that a path or a bare name stands for. A folder above the inputs stands for none."""
    known = [*state["paths"], *state["files"]]
    if target.strip():
        path = Path(stored_name(home, Path(target)))
        is_within = any(path != Path(root) and path.is_relative_to(root) for root in _watched(state))
        if path in map(Path, known) or (is_within and any(Path(other).is_relative_to(path) for other in known)):
            return path.as_posix()
    named = sorted({other for other in known if Path(other).name == target and target})
    if len(named) == 1:
        return str(named[0])
    hint = f"Give its path: {', '.join(named)}." if named else nearest(target, [Path(other).name for other in known])
    raise UsageError(f"'{target}' is not one input or study of this home, or a folder that was given to `run`. {hint}")


def _watched(state: dict[str, Any]) -> list[str]:
    return list(dict.fromkeys(["raw", "macro", *state["paths"]]))


def forget(home: Home, target: str) -> None:
    """Stop using a file or folder, named by its path or by its name alone. It is not deleted."""
    with home.lock("inputs"):
        state = _load(home)
        name = _meant_by(home, state, target)
        state["paths"] = [path for path in state["paths"] if not Path(path).is_relative_to(name)]
        state["files"] = {path: entry for path, entry in state["files"].items() if not Path(path).is_relative_to(name)}
        if any(Path(name).is_relative_to(root) for root in _watched(state)):
            state["removed"].append(name)
        write_json(home.root / "inputs.json", state)
