import json
import re
import runpy
import shlex
import subprocess
import sys

import pandas as pd
import pytest

from mortgage_assets.sources.simulate import freddie, hmda
from mortgage_assets_tests.loan_files import vintage
from mortgage_assets_tests.support import COMMAND, ROOT, applicants, mortgage, save, value


def test_sql_gives_native_json_and_safe_csv(own):
    text = (
        "SELECT 1 AS n, 1.5 AS d, true AS b, NULL AS x, 'nan'::DOUBLE AS f, DATE '2020-01-01' AS t, '=1' AS s, -2 AS m"
    )
    assert json.loads(mortgage(own.root, "sql", text, "--format", "json").stdout) == [
        {"n": 1, "d": 1.5, "b": True, "x": None, "f": None, "t": "2020-01-01", "s": "=1", "m": -2}
    ]
    assert (
        mortgage(own.root, "sql", text, "--format", "csv").stdout.splitlines()[1] == "1,1.5,true,,nan,2020-01-01,'=1,-2"
    )
    assert json.loads(mortgage(own.root, "sql", "FROM transitions", "--format", "json").stdout) == []
    assert len(json.loads(mortgage(own.root, "sql", "FROM predictions", "--format", "json").stdout)) == 12_000


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["sql", "FROM metric"], 2, "Did you mean 'metrics'"),
        (["run", "nowhere"], 2, "does not exist"),
        (["experiments", "ow"], 2, "Did you mean 'own'"),
        (["remove", "what"], 2, "not one input"),
        (["explain", "L99999"], 1, "No loan or row"),
    ],
)
def test_mistakes_get_a_message_and_a_status(own, arguments, code, message):
    done = mortgage(own.root, *arguments, code=code)
    assert message in done.stderr and not done.stdout


def test_quick_commands_import_nothing_heavy(own):
    for arguments in (["status"], ["sql", "FROM metrics"], ["run"]):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", COMMAND, *arguments, "--home", own.root],
            capture_output=True,
            text=True,
        )
        assert not done.returncode and not re.search(r"\| +(dagster|pandas|numba|sklearn)$", done.stderr, re.MULTILINE)


def test_a_study_is_recorded_only_if_it_can_be_read_and_can_be_removed(home, tmp_path):
    applicants(500).to_csv(table := tmp_path / "my loans.csv", index=False)
    save(home, mortgage__toml="# Mine\nseed = 3\n")
    assert "Did you mean 'bad'" in mortgage(home, "study", table, "--outcome", "badd", "--bad", 1, code=2).stderr
    assert "my_loans" not in (home / "mortgage.toml").read_text()
    summary = mortgage(home, "study", table, "--outcome", "bad", "--bad", 1).stdout
    assert all(part in summary for part in ("Test AUC", "Recommendation:", "Excluded sex", "my_loans.html"))
    assert (home / "mortgage.toml").read_text().startswith("# Mine\nseed = 3")
    mortgage(home, "remove", "my_loans")
    assert (
        value(home, "SELECT count(*) FROM predictions") == 0
        and table.exists()
        and not (home / "reports" / "my_loans.html").exists()
    )


def test_an_input_can_be_removed(home):
    save(home / "raw", a__txt=vintage()[0], b__txt=vintage(quarter="F20Q1")[0])
    assert "labels need the performance file" in mortgage(home, "run", "--workers", 1).stdout
    mortgage(home, "remove", "b.txt")
    mortgage(home, "run")
    assert value(home, "SELECT max(vintage) FROM freddie_originations") == 2019 and (home / "raw" / "b.txt").exists()


def test_the_readmes_commands_run(tmp_path):
    freddie.write_vintage(tmp_path / "downloads" / "freddie", 2007, 3000, cutoff=2011 * 12)
    hmda.write_year(tmp_path / "downloads" / "hmda", 2023, 3000)
    applicants(800).rename(columns={"bad": "defaulted"}).to_csv(tmp_path / "loans.csv", index=False)
    applicants(20, 1).drop(columns="bad").to_csv(tmp_path / "new.csv", index=False)
    vendor = applicants(800, 2).rename(columns={"bad": "defaulted"})
    vendor.assign(vendor_pd=vendor["ltv"] / 400).to_csv(tmp_path / "vendor.csv", index=False)
    applicants(800, 3).rename(columns={"bad": "denied"}).to_csv(tmp_path / "applications.csv", index=False)
    commands = re.findall(r"^mortgage (.*?)(?: +#.*)?$", (ROOT / "README.md").read_text(), re.MULTILINE)
    # `fetch` needs the agency, and `ui` does not end. Both have tests of their own.
    for command in [command for command in commands if not command.startswith(("fetch", "ui"))]:
        mortgage(tmp_path / "data", *shlex.split(command), cwd=tmp_path)
    assert len(commands) > 6 and len(pd.read_csv(tmp_path / "decisions.csv")) == 20
    assert {path.stem for path in tmp_path.glob("data/reports/*.html")} == {
        *("delinquency", "denial", "loans", "loans.monitoring", "vendor", "applications", "index")
    }


def test_the_demo(home):
    summary = mortgage(home, "demo").stdout
    assert summary.count("Report: ") == 4 and "SIMULATED" in summary
    assert [path.name for path in home.iterdir()] == ["demo"]


def test_the_generated_docs_are_current():
    for name, text in runpy.run_path(str(ROOT / "docs" / "generate.py"))["pages"]().items():
        assert (ROOT / "docs" / name).read_text() == text, "run `make docs`"
