"""Download a public file into the home, with resume, retries and verification."""

import hashlib
from datetime import UTC, datetime
from http import HTTPStatus
from pathlib import Path

import httpx
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential
from tqdm import tqdm

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.identify import identify
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.ownership import claim
from mortgage_assets.warehouse.storage import read_json, write_json

ATTEMPTS = 5
FIRST_WAIT_SECONDS = 1.0
_TIMEOUT = httpx.Timeout(30, read=300)
_MAY_PASS = (HTTPStatus.FORBIDDEN, HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE, HTTPStatus.TOO_MANY_REQUESTS)


class NotPublished(MortgageError):
    """The agency has no rows for this request."""


class _Passing(Exception):
    """A refusal that may not last."""


def download(home: Home, url: str, name: str, kind: str, year: str, what: str) -> Path:
    """Fetch a file into `raw/`, where it appears only once it is whole and holds what was asked for.

    Args:
        home: Where to put it, with a record of its address, date and SHA-256.
        url: Its address.
        name: The name to keep it under. Only an earlier download of that name, unchanged, is replaced.
        kind: The kind of input file that it must be.
        year: The year that it must have rows of.
        what: Those rows in words, for messages.
    """
    claim(home)
    part, final = home.scratch / "downloads" / name, home.raw / name
    part.parent.mkdir(parents=True, exist_ok=True)
    with home.lock(name):
        if _is_users(final):
            raise MortgageError(_in_the_way(final))
        final_url = _transfer_with_retries(url, part)
        members, problems, _ = identify(part, home.scratch)
        counted = [member for member in members if member.kind == kind and year in member.rows]
        if any("header but no rows" in problem for problem in problems):
            part.unlink()
            raise NotPublished(f"{url} sent a header but no rows, so {year} is probably not published yet.")
        if problems or not counted:
            raise MortgageError(
                " ".join([f"{url} sent no {what} of {year} that can be read.", *problems, _keep(home, part)])
            )
        if _is_users(final):  # A large file takes hours, in which the user may have put one there.
            raise MortgageError(f"{_in_the_way(final)} {_keep(home, part)}")
        record: dict[str, str | int] = {"url": url, "final_url": final_url, "sha256": _sha256(part)}
        record["fetched_at"] = datetime.now(UTC).isoformat(timespec="seconds")
        if all(member.is_surveyed for member in counted):
            record["rows"] = sum(member.rows[year] for member in counted)
        write_json(_record_of(final), record)
        return part.replace(final)


def _record_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.json")


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_users(path: Path) -> bool:
    """Whether a file of this name, or of its record's, is there and is not what an earlier download left."""
    if not _record_of(path).exists():
        return path.exists() or path.is_symlink()
    try:
        recorded = read_json(_record_of(path))["sha256"]
    except (MortgageError, KeyError, TypeError):
        return True
    return path.exists() and (not path.is_file() or _sha256(path) != recorded)


def _in_the_way(path: Path) -> str:
    shown = path if path.exists() else _record_of(path)
    return f"{shown} was not downloaded by `mortgage fetch`, or has changed since. Move or rename it, and fetch again."


def _keep(home: Home, part: Path) -> str:
    """Set a complete download aside, where `run` does not look and no later download overwrites it."""
    kept = home.root / "cache" / "downloads" / _sha256(part)[:12] / part.name
    kept.parent.mkdir(parents=True, exist_ok=True)
    part.replace(kept)
    return f"The download is kept as {kept}."


def _transfer_with_retries(url: str, part: Path) -> str:
    retrying = Retrying(
        retry=retry_if_exception_type((httpx.TransportError, _Passing)),
        stop=stop_after_attempt(ATTEMPTS),
        wait=wait_exponential(multiplier=FIRST_WAIT_SECONDS),
        reraise=True,
    )
    try:
        final_url = retrying(_transfer, url, part)
    except (httpx.HTTPError, httpx.InvalidURL, _Passing) as error:
        raise MortgageError(f"{url} could not be downloaded in {ATTEMPTS} tries: {error}.") from None
    _record_of(part).unlink()
    return final_url


def _transfer(url: str, part: Path) -> str:
    """Continue a partial file if the server still has the same one. Returns the final address."""
    headers = {"Accept-Encoding": "identity", "User-Agent": "mortgage-assets"}
    note = _record_of(part)
    if note.exists() and part.exists() and (version := read_json(note).get("version")):
        headers |= {"Range": f"bytes={part.stat().st_size}-", "If-Range": version}
    with httpx.stream("GET", url, headers=headers, follow_redirects=True, timeout=_TIMEOUT) as reply:
        if reply.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            part.unlink(missing_ok=True)
        _raise_if_refused(url, reply)
        start = part.stat().st_size if reply.status_code == HTTPStatus.PARTIAL_CONTENT else 0
        if start and not reply.headers.get("Content-Range", "").startswith(f"bytes {start}-"):
            part.unlink()
            raise _Passing("the server resumed at the wrong place")
        size = start + int(reply.headers.get("Content-Length", 0))
        with (
            part.open("ab" if start else "wb") as file,
            tqdm(total=size or None, initial=start, unit="B", unit_scale=True, disable=None) as bar,
        ):
            write_json(note, {"version": reply.headers.get("ETag") or reply.headers.get("Last-Modified")})
            for chunk in reply.iter_bytes():
                bar.update(file.write(chunk))
        return str(reply.url)


def _raise_if_refused(url: str, reply: httpx.Response) -> None:
    status = reply.status_code
    if status == HTTPStatus.FORBIDDEN:
        raise _Passing("the server answered 403, as its network does at times. Try later, or download it in a browser")
    if status in _MAY_PASS or reply.is_server_error:
        raise _Passing(f"the server answered {status}")
    if status not in (HTTPStatus.OK, HTTPStatus.PARTIAL_CONTENT):
        is_page = "html" in reply.headers.get("Content-Type", "")
        reason = "" if is_page else next(reply.iter_text(), "")[:300]
        raise NotPublished(f"{url} answered {status}. {reason}".strip())
