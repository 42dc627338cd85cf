import json
from pathlib import Path

import pytest

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.freddie import VINTAGES
from mortgage_assets.sources.reading.accounts import Accounts
from mortgage_assets.sources.reading.blocks import Tally
from mortgage_assets.sources.reading.member import Member
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.schema import VINTAGE, Table, number, text
from mortgage_assets.warehouse.stage import GateError, Stage
from mortgage_assets.warehouse.step import Step

THINGS = Table(
    "things", "", (VINTAGE, text("name", "", values=("a", "b"), required=True), number("size", "", 0, 9)), key=("name",)
)
STEP = Step("things", VINTAGES, "", "", 1, (THINGS,), gates={"few_rejected_rows": "", "rows_accounted_for": ""})


def publish(home, *rows):
    with Stage(home, STEP, "2019") as stage:
        stage.write(THINGS, [{"name": name, "size": size} for name, size in rows])
        return stage.publish()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "not_empty"),
        ([("a", 10)], "size is over 9 in 1 rows\n +name=a, size=10"),
        ([("a", -1)], "size is under 0"),
        ([("c", 1)], "name is not one of"),
        ([(None, 1)], "name is empty"),
        ([("a", 1), ("b", 1), ("a", 2)], "unique_key.*\n +name=a, times=2"),
    ],
)
def test_a_failed_gate_keeps_what_was_published(tmp_path, rows, message):
    home = Home(tmp_path / "it's [odd]")
    before = publish(home, ("b", 5), ("a", None))
    with pytest.raises(GateError, match=message):
        publish(home, *rows)
    assert home.read(THINGS)["name"].tolist() == ["b", "a"] and home.manifest("things", "2019") == before
    assert not list(home.scratch.iterdir())


def test_a_lost_row_fails_the_accounts(home):
    with Stage(Home(home), STEP, "2019") as stage, pytest.raises(GateError, match="10 lines read: 9 kept"):
        accounts = Accounts(stage)
        accounts.tallies.append((Member("a", []), Tally(lines=10)))
        accounts.close(kept=9)


def test_a_publication_that_is_cut_short_is_never_taken_for_whole(home, monkeypatch):
    publish(home := Home(home), ("a", 1))
    replace = Path.replace
    monkeypatch.setattr(Path, "replace", lambda path, to: 1 / 0 if path.name == "manifest.json" else replace(path, to))
    with pytest.raises(ZeroDivisionError):
        publish(home, ("b", 2))
    with pytest.raises(MortgageError, match="not built"):
        home.require("things", "2019")


def test_a_later_format_is_refused(home):
    publish(home := Home(home), ("a", 1))
    file = home.manifest_file("things", "2019")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 3}))
    with pytest.raises(MortgageError, match="later release"):
        home.manifest("things", "2019")
