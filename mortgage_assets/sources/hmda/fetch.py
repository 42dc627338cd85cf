"""Download HMDA files from the CFPB, with resume, retries and verification."""

import hashlib
import re
from datetime import UTC, date, datetime
from pathlib import Path

import httpx
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential
from tqdm import tqdm

from mortgage_assets.errors import MortgageError, UsageError
from mortgage_assets.sources import inventory
from mortgage_assets.sources.hmda import YEARS
from mortgage_assets.sources.identify import identify
from mortgage_assets.sources.places import REGION_OF_STATE
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.ownership import claim
from mortgage_assets.warehouse.storage import read_json, write_json

ATTEMPTS, FIRST_WAIT_SECONDS = 5, 1.0


class NotPublished(MortgageError):
    """The agency has no rows for this request."""


class _Passing(Exception):
    """A refusal that may not last."""


def _request(home: Home, year: int, state: str | None, lei: str | None) -> tuple[str, str]:
    """The address and the name to keep the file under."""
    if not 2007 <= year <= date.today().year:
        raise UsageError(f"HMDA files start in 2007, and there is none for {year}.")
    if state and state not in REGION_OF_STATE:
        raise UsageError(f"'{state}' is no state's postal code, such as NY.")
    if lei and (year < 2018 or not re.fullmatch(r"[A-Z0-9]{20}", lei)):
        raise UsageError("--lei takes a 20-character LEI, for a year from 2018 on.")
    settings = home.settings.fetch
    if year < 2018:
        name = f"hmda_{year}_{(state or 'nationwide').lower()}_all-records_codes.zip"
        return f"{settings.historic_url.rstrip('/')}/{name}", name
    query = f"years={year}" + (f"&states={state}" if state else "") + (f"&leis={lei}" if lei else "")
    url = f"{settings.browser_url.rstrip('/')}/{'' if state or lei else 'nationwide/'}csv?{query}"
    return url, f"hmda_{year}_{'_'.join(filter(None, [state, lei])) or 'nationwide'}.csv"


def _download(url: str, part: Path) -> str:
    """Continue a partial file if the server still has the same one. Returns the final address."""
    note = part.with_suffix(".json")
    version = read_json(note).get("version") if note.exists() and part.exists() else None
    headers = {"Accept-Encoding": "identity", "User-Agent": "mortgage-assets"}
    headers |= {"Range": f"bytes={part.stat().st_size}-", "If-Range": version} if version else {}
    with httpx.stream("GET", url, headers=headers, follow_redirects=True, timeout=httpx.Timeout(30, read=300)) as reply:
        if reply.status_code == 416:
            part.unlink()
        if reply.status_code in (403, 416, 429) or reply.status_code >= 500:
            blocked = (
                ", as its network does at times. Try later, or download it in a browser"
                if reply.status_code == 403
                else ""
            )
            raise _Passing(f"the server answered {reply.status_code}{blocked}")
        if reply.status_code not in (200, 206):
            text = "" if "html" in reply.headers.get("Content-Type", "") else next(reply.iter_text(), "")[:300]
            raise NotPublished(f"{url} answered {reply.status_code}. {text}".strip())
        start = part.stat().st_size if reply.status_code == 206 else 0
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


def fetch(home: Home, year: int, state: str | None = None, lei: str | None = None) -> Path:
    """The file appears in `raw/` only once it is whole and holds rows of that year."""
    url, name = _request(home, year, state and state.upper(), lei and lei.upper())
    part, final = home.scratch / "downloads" / name, home.raw / name
    claim(home)
    part.parent.mkdir(parents=True, exist_ok=True)
    retrying = Retrying(
        retry=retry_if_exception_type((httpx.TransportError, _Passing)),
        stop=stop_after_attempt(ATTEMPTS),
        wait=wait_exponential(multiplier=FIRST_WAIT_SECONDS),
        reraise=True,
    )
    with home.lock(name):
        try:
            final_url = retrying(_download, url, part)
        except (httpx.HTTPError, _Passing) as error:
            raise MortgageError(f"{url} could not be downloaded in {ATTEMPTS} tries: {error}.") from None
        part.with_suffix(".json").unlink()
        members, problems, _ = identify(part, home.scratch)
        if problems or not (rows := sum(member.rows.get(str(year), 0) for member in members)):
            part.unlink()
            if any("no rows" in problem for problem in problems):
                raise NotPublished(f"{url} sent a header but no rows, so {year} is probably not published yet.")
            raise MortgageError(f"{url} sent no HMDA records of {year}. {' '.join(problems)}".strip())
        with part.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        now = datetime.now(UTC).isoformat(timespec="seconds")
        record = {"url": url, "final_url": final_url, "fetched_at": now, "sha256": sha256, "rows": rows}
        write_json(home.raw / f"{name}.json", record)
        return part.replace(final)


def fetch_next(home: Home) -> str:
    """Try the year after the latest that the home has, for each of the schedule's states."""
    years = [int(year) for year in inventory.remembered(home).keys(YEARS)]
    latest, states = max(years, default=date.today().year - 3), home.settings.fetch.states
    # A year of which only some states arrived is finished first.
    wanted = [(latest, s) for s in states if not (home.raw / _request(home, latest, s.upper(), None)[1]).exists()]
    wanted = wanted if 0 < len(wanted) < len(states) else [(latest + 1, state) for state in states or [""]]
    if wanted[0][0] >= date.today().year:
        return f"{wanted[0][0]} is not over yet."
    try:
        return f"Downloaded {', '.join(fetch(home, year, state).name for year, state in wanted)}."
    except NotPublished as error:
        return str(error)
