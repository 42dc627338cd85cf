import hashlib
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from click.testing import CliRunner

from mortgage_assets.cli import main
from mortgage_assets.defs import graph
from mortgage_assets.errors import MortgageError, UsageError
from mortgage_assets.sources import download
from mortgage_assets.sources.hmda import fetch
from mortgage_assets.sources.simulate import hmda
from mortgage_assets.warehouse.home import Home
from mortgage_assets_tests.sources import test_census as census
from mortgage_assets_tests.support import build, query, zipped


class Agency(BaseHTTPRequestHandler):
    """Redirects a query to a file, which it then serves as the next word of `script` says."""

    def reply(self, status, body=b"", sent=None, **headers):
        self.send_response(status)
        for name, text in (headers | {"Content_Length": len(body)}).items():
            self.send_header(name.replace("_", "-"), text)
        self.end_headers()
        self.wfile.write(body[:sent])

    def do_GET(self):
        self.server.asked.append((self.path, self.headers["Range"]))
        body = self.server.body
        if self.path in self.server.files:
            return self.reply(200, self.server.files[self.path])
        if self.path != "/file":
            return self.reply(301, Location="/file")
        step = self.server.script.pop(0) if self.server.script else "whole"
        if step == "whole" and self.headers["Range"] and self.headers["If-Range"] == "v1":
            start = int(self.headers["Range"][6:-1])
            return self.reply(206, body[start:], Content_Range=f"bytes {start}-{len(body) - 1}/{len(body)}", ETag="v1")
        replies = {
            "whole": (200, body),
            "cut": (200, body, 9000),
            "cut, then replaced": (200, body[::-1], 9000),
            "forbidden": (403, b"<html>Access Denied</html>"),
            "page": (200, b"<html>Sign in</html>"),
            "header": (200, body.split(b"\n")[0] + b"\n"),
            "bad request": (400, b'{"message": "provide-two-or-less-filter-criteria"}'),
        }
        return self.reply(*replies[step], ETag="v0" if "replaced" in step else "v1")

    def log_message(self, *_):
        pass


@pytest.fixture
def agency(home, tmp_path, monkeypatch):
    monkeypatch.setattr(download, "FIRST_WAIT_SECONDS", 0)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Agency) as server:
        with zipfile.ZipFile(hmda.write_year(tmp_path, 2023, 200)) as archive:
            server.body, server.script, server.asked = archive.read(archive.namelist()[0]), [], []
        server.files = {}
        url = f"http://127.0.0.1:{server.server_port}"
        home.mkdir()
        (home / "mortgage.toml").write_text(
            f"[fetch]\nbrowser_url = '{url}'\nhistoric_url = '{url}'\nschedule = '0 6 * * 1'\n"
            f"surnames_url = '{url}'\nareas_url = '{url}'"
        )
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("script", [["forbidden", "cut"], ["cut, then replaced"]])
def test_it_retries_resumes_and_records(home, agency, script):
    agency.script = list(script)
    path = fetch.fetch(Home(home), 2023, "ny")
    record = json.loads(path.with_suffix(".csv.json").read_text())
    assert path.read_bytes() == agency.body and agency.asked[-1] == ("/file", "bytes=9000-")
    assert record["sha256"] == hashlib.sha256(agency.body).hexdigest() and record["rows"] == 200
    assert record["url"].endswith("/csv?years=2023&states=NY") and record["final_url"].endswith("/file")


@pytest.mark.parametrize(
    ("script", "year", "message"),
    [
        (["forbidden"] * 5, 2023, "403"),
        (["header"], 2023, "not published yet"),
        (["page"], 2023, "HTML page"),
        (["bad request"], 2023, "two-or-less"),
        ([], 2022, "no HMDA records of 2022"),
    ],
)
def test_a_wrong_reply_leaves_nothing_in_raw(home, agency, script, year, message):
    agency.script = list(script)
    with pytest.raises(MortgageError, match=message):
        fetch.fetch(Home(home), year)
    assert not list(home.glob("raw/*"))


def test_a_complete_download_that_cannot_be_unpacked_is_kept(home, agency):
    deflate64 = bytearray(zipped({"hmda.csv": agency.body}))
    deflate64[deflate64.rindex(b"PK\x01\x02") + 10] = 9
    agency.body = bytes(deflate64)
    with pytest.raises(MortgageError, match=r"deflate64.*is kept as") as caught:
        fetch.fetch(Home(home), 2015)
    [kept] = home.rglob("*.zip")
    assert kept.read_bytes() == agency.body and str(kept) in str(caught.value)


def test_only_an_unchanged_download_is_replaced(home, agency):
    path = fetch.fetch(Home(home), 2023)
    assert fetch.fetch(Home(home), 2023) == path
    path.write_text("edited")
    (home / "raw" / "hmda_2023_NY.csv").write_text("mine")
    for state in (None, "NY"):
        with pytest.raises(MortgageError, match="Move or rename it"):
            fetch.fetch(Home(home), 2023, state)
    assert {file.read_text() for file in home.glob("raw/*.csv")} == {"edited", "mine"}


def run_fetch(home, *arguments):
    result = CliRunner().invoke(main, ["fetch", *arguments, "--home", str(home)])
    assert result.exit_code == 0, result.output
    return result.stdout


def test_the_census_tables_are_fetched_and_load(home, agency):
    agency.files = {
        "/2010surnames/names.zip": zipped({"Names_2010Census.csv": census.NAMES_2010}),
        "/2000surnames/names.zip": zipped({"app_c.csv": census.NAMES_2000}),
        "/2024-update/input_files/zip_over18_race_jan20.dta": census.ZIP_CODES,
        "/2024-update/input_files/tract_over18_race_jan20.dta": census.TRACTS,
    }
    assert len(run_fetch(home, "census").splitlines()) == 4
    assert len(query(build(home), "FROM census_surnames")) == 5 and len(query(Home(home), "FROM census_areas")) == 4


def test_the_command_and_its_mistakes(home, agency, tmp_path):
    agency.body = hmda.write_year(tmp_path, 2015, 100).read_bytes()
    assert run_fetch(home, "hmda", "--year", "2015").strip().endswith("nationwide_all-records_codes.zip")
    with pytest.raises(UsageError, match="postal code"):
        fetch.fetch(Home(home), 2023, "../x")


def test_the_schedule_fetches_the_next_year_once_it_is_published(home, agency, tmp_path):
    build(home, hmda.write_year(tmp_path, 2022, 100))
    definitions, agency.script = graph.definitions(home), ["header"]
    assert definitions.resolve_schedule_def("new_public_data").cron_schedule == "0 6 * * 1"
    assert not graph.definitions(tmp_path / "other").schedules
    for expected in ([], ["hmda_2023_nationwide.csv"]):
        assert definitions.resolve_job_def("fetch_public_data").execute_in_process().success
        assert [path.name for path in home.glob("raw/*.csv")] == expected
