"""Zipped agency files to typed Parquet. Every contender keeps the same columns, and returns counts to compare."""

import shutil
import subprocess
import zipfile
from pathlib import Path

from modelling import MORTGAGE

from mortgage_assets.sources.fannie import layouts as fannie
from mortgage_assets.sources.freddie.layouts import ORIGINATIONS_FROM_47, PERFORMANCE
from mortgage_assets.sources.freddie.tables import FREDDIE_PERFORMANCE

VINTAGE, LOANS, RECORDS, HORIZONS = 2007, 250_000, 2_000_000, (12, 24, 36, 60)
KEPT = [name for name in PERFORMANCE if name in FREDDIE_PERFORMANCE.names]
TEXTS = [
    "loan_id",
    "months_late",
    "modification",
    "exit_code",
    "sale_proceeds_usd",
    "deferral",
    "is_disaster",
    "assistance",
]
CREDIT_EXITS = ["02", "03", "09", "15"]


def make_freddie(folder: Path, seed: int) -> None:
    from mortgage_assets.sources.simulate.freddie import write_vintage

    write_vintage(folder, VINTAGE, LOANS, seed).rename(folder / "input.zip")


def make_fannie(folder: Path, seed: int) -> None:
    from mortgage_assets.sources.simulate.fannie import write_quarter

    write_quarter(folder, VINTAGE, 3, LOANS, seed).rename(folder / "input.zip")


def make_hmda(folder: Path, seed: int) -> None:
    from mortgage_assets.sources.simulate.hmda import write_year

    write_year(folder, 2023, RECORDS, seed).rename(folder / "input.zip")


def _ours(folder: Path, steps: list[str], query: str):
    import mortgage_assets.sources.fannie.quarter
    import mortgage_assets.sources.hmda.year  # noqa: F401
    from mortgage_assets.pipeline.execution import refresh
    from mortgage_assets.pipeline.plan import partitions
    from mortgage_assets.pipeline.steps import all_steps
    from mortgage_assets.sources import inventory
    from mortgage_assets.sources.reading import blocks, splitting
    from mortgage_assets.warehouse.home import Home

    splitting.split(blocks.as_block(b"1|2"), "|", 2, [0, 1], 1)  # Loads the compiled code, as a peer's import does.

    def work():
        home = Home(folder / "out")
        found = inventory.scan(home, [folder / "input.zip"])
        for step in (all_steps()[name] for name in steps):
            for partition in partitions(home, found, [step.family]):
                refresh(home, step, partition.key)

    return work, lambda _: _ask(folder, query)


def _ask(folder: Path, query: str):
    from mortgage_assets import open_warehouse

    return list(open_warehouse(folder / "out").sql(query).fetchall()[0])


FREDDIE_COUNTS = """SELECT (SELECT count(*) FROM freddie_performance), count_if(is_90dpd),
    count_if(is_90dpd_outside_relief)
    FROM freddie_cohorts"""


def freddie_ours(folder: Path):
    return _ours(folder, ["freddie_originations", "freddie_cohorts"], FREDDIE_COUNTS)


def _command(folder: Path, query: str):
    command = [MORTGAGE, "run", folder / "input.zip", "--data-only", "--home", folder / "out"]
    return lambda: subprocess.run(command, check=True, capture_output=True), lambda _: _ask(folder, query)


def freddie_command(folder: Path):
    return _command(folder, FREDDIE_COUNTS)


def _unzip(folder: Path) -> list[Path]:
    if shutil.which("unzip"):
        subprocess.run(["unzip", "-q", folder / "input.zip", "-d", folder / "out"], check=True)
    else:
        shutil.unpack_archive(folder / "input.zip", folder / "out")
    return sorted((folder / "out").iterdir())


def freddie_pandas(folder: Path):
    import pandas as pd

    def months(column):
        return column // 100 * 12 + column % 100

    def work():
        with zipfile.ZipFile(folder / "input.zip") as archive:
            names = sorted(archive.namelist())
            loans = pd.read_csv(archive.open(names[0]), sep="|", names=ORIGINATIONS_FROM_47, index_col="loan_id")
            types = dict.fromkeys(TEXTS, "category")
            rows = pd.read_csv(archive.open(names[1]), sep="|", names=PERFORMANCE, usecols=KEPT, dtype=types)
        loans.to_parquet(folder / "out" / "loans.parquet", compression="zstd")
        rows.to_parquet(folder / "out" / "rows.parquet", compression="zstd")
        is_late = rows["months_late"].isin([f"{n:02d}" for n in range(3, 100)])
        is_lost = (rows["months_late"] == "RA") | rows["exit_code"].isin(CREDIT_EXITS)
        keys = rows["loan_id"].cat.codes.astype("int64") * 100_000 + months(rows["month"])
        relief = keys[(rows["assistance"] == "F") | (rows["is_disaster"] == "Y")]
        is_excused = keys.isin(pd.concat([relief + n for n in range(4)]))
        counts = [len(rows)]
        for event in (is_late | is_lost, (is_late & ~is_excused) | is_lost):
            first = rows[event].groupby("loan_id", observed=True)["month"].min()
            age = months(first) - months(loans["first_payment_month"]) + 1
            labels = pd.DataFrame({str(horizon): age <= horizon for horizon in HORIZONS})
            labels.to_parquet(folder / "out" / "labels.parquet")
            counts.append(int(labels.sum(axis=None)))
        return counts

    return work, list


def freddie_polars(folder: Path):
    import polars as pl

    def months(name):
        return pl.col(name) // 100 * 12 + pl.col(name) % 100

    def work():
        loans_file, rows_file = _unzip(folder)
        options = {"separator": "|", "has_header": False, "quote_char": None}
        loans = pl.read_csv(loans_file, new_columns=ORIGINATIONS_FROM_47, infer_schema_length=10_000, **options)
        loans.write_parquet(folder / "out" / "loans.parquet")
        types = {
            n: pl.String if n in [*TEXTS, "servicer"] else pl.Int32 if "month" in n and "cost" not in n else pl.Float64
            for n in PERFORMANCE
        }
        pl.scan_csv(rows_file, schema=types, **options).select(KEPT).sink_parquet(folder / "out" / "rows.parquet")
        rows = pl.scan_parquet(folder / "out" / "rows.parquet").with_columns(month=months("month"))
        is_late = pl.col("months_late").cast(pl.Int16, strict=False) >= 3
        is_lost = (pl.col("months_late") == "RA") | pl.col("exit_code").is_in(CREDIT_EXITS)
        relief = (
            rows.filter((pl.col("assistance") == "F") | (pl.col("is_disaster") == "Y"))
            .select("loan_id", "month")
            .collect()
        )
        excused = pl.concat([relief.with_columns(pl.col("month") + n, excused=True) for n in range(4)]).unique()
        events = rows.filter(is_late | is_lost).join(excused.lazy(), on=["loan_id", "month"], how="left")
        first = events.group_by("loan_id").agg(
            bad=pl.col("month").min(), unexcused=pl.col("month").filter(is_lost | pl.col("excused").is_null()).min()
        )
        ages = {name: pl.col(name) - months("first_payment_month") + 1 for name in ("bad", "unexcused")}
        labels = pl.concat(
            loans.lazy()
            .join(first, on="loan_id", how="left")
            .select("loan_id", **{n: age <= horizon for n, age in ages.items()})
            for horizon in HORIZONS
        ).collect()
        labels.write_parquet(folder / "out" / "labels.parquet")
        return [rows.select(pl.len()).collect().item(), labels["bad"].sum(), labels["unexcused"].sum()]

    return work, list


FANNIE_COUNTS = """SELECT (SELECT count(*) FROM fannie_performance), count_if(is_90dpd),
    count_if(is_90dpd_outside_relief), (SELECT round(sum(loss_usd) / 1e5)::BIGINT FROM fannie_outcomes)
    FROM fannie_cohorts"""


def fannie_ours(folder: Path):
    return _ours(folder, ["fannie_originations", "fannie_vintage", "fannie_cohorts"], FANNIE_COUNTS)


def fannie_command(folder: Path):
    return _command(folder, FANNIE_COUNTS)


def fannie_polars(folder: Path):
    import polars as pl

    names = fannie.SINGLE[:113]
    monthly = [field.source for field in fannie.PERFORMANCE_FIELDS]
    once = [field.source for field in fannie.ORIGINATION_FIELDS[1:] if field.source in names]
    types = dict.fromkeys(names, pl.String)
    types |= {field.source: pl.Float64 for field in fannie.PERFORMANCE_FIELDS if field.is_amount}
    types |= {name: pl.Int32 for name in names if name.endswith("month") or name in ("age", "months_left")}

    def months(name):
        return pl.col(name) % 10_000 * 12 + pl.col(name) // 10_000

    def total(columns):
        return pl.sum_horizontal(columns)

    def work():
        out = folder / "out"
        text = pl.scan_csv(_unzip(folder)[0], schema=types, separator="|", has_header=False, quote_char=None)
        text.select(monthly + once).sink_parquet(out / "rows.parquet")
        rows = pl.scan_parquet(out / "rows.parquet")
        last_known = pl.col(*once, "rate").drop_nulls().last()
        loans = rows.group_by("loan_id").agg(last_known).collect(engine="streaming")
        loans.write_parquet(out / "loans.parquet")

        is_lost = pl.col("exit_code").is_in(CREDIT_EXITS)
        sales = rows.filter(is_lost & pl.col("disposition_month").is_not_null()).drop("rate")
        unpaid = months("disposition_month") - months("last_paid_month")
        interest = (unpaid * (pl.col("rate") / 100 - 0.0035) / 12 * pl.col("removal_balance")).round(2)
        loss = pl.col("removal_balance") + interest + total(fannie.COSTS) - total(fannie.PROCEEDS)
        losses = sales.join(loans.lazy().select("loan_id", "rate"), on="loan_id").select(loss.sum()).collect().item()

        rows = rows.with_columns(month=months("month"))
        relief = rows.filter(pl.col("assistance") == "F").select("loan_id", "month").collect()
        excused = pl.concat([relief.with_columns(pl.col("month") + n, excused=True) for n in range(4)]).unique()
        is_late = pl.col("months_late").cast(pl.Int16, strict=False) >= 3
        events = rows.filter(is_late | is_lost).join(excused.lazy(), on=["loan_id", "month"], how="left")
        first = events.group_by("loan_id").agg(
            bad=pl.col("month").min(), unexcused=pl.col("month").filter(is_lost | pl.col("excused").is_null()).min()
        )
        ages = {name: pl.col(name) - months("first_payment_month") + 1 for name in ("bad", "unexcused")}
        joined = loans.join(first.collect(), on="loan_id", how="left")
        labels = pl.concat(joined.select("loan_id", **{n: age <= h for n, age in ages.items()}) for h in HORIZONS)
        labels.write_parquet(out / "labels.parquet")
        count = rows.select(pl.len()).collect().item()
        return [count, labels["bad"].sum(), labels["unexcused"].sum(), round(losses / 1e5)]

    return work, list


def hmda_ours(folder: Path):
    query = "SELECT count(*), count_if(is_denied), sum(loan_amount_usd) FROM hmda_applications"
    return _ours(folder, ["hmda_applications"], query)


def _hmda_columns(header: str) -> list[str]:
    """The columns that our reader looks at."""
    from mortgage_assets.sources.hmda import layouts, recognition
    from mortgage_assets.sources.reading.member import Member

    recognition.recognize(member := Member("", []), [names := header.strip().split(",")])
    used = {field.source for field in layouts.fields(member)}
    return [name for name, ours in zip(names, member.columns, strict=True) if ours in used]


def hmda_pandas(folder: Path):
    import pandas as pd

    with zipfile.ZipFile(folder / "input.zip") as archive:
        columns = _hmda_columns(archive.open(archive.namelist()[0]).readline().decode())

    def work():
        rows = pd.read_csv(
            folder / "input.zip", usecols=columns, na_values=["Exempt"], dtype={"debt_to_income_ratio": "category"}
        )
        rows.to_parquet(folder / "out" / "rows.parquet", compression="zstd")
        return [len(rows), int((rows["action_taken"] == 3).sum()), rows["loan_amount"].sum()]

    return work, list


def hmda_polars(folder: Path):
    import polars as pl

    with zipfile.ZipFile(folder / "input.zip") as archive:
        columns = _hmda_columns(archive.open(archive.namelist()[0]).readline().decode())

    def work():
        rows = pl.scan_csv(_unzip(folder)[0], null_values=["NA", "Exempt"], infer_schema_length=2000, quote_char=None)
        rows.select(columns).sink_parquet(folder / "out" / "rows.parquet")

    def counts(_):
        rows = pl.read_parquet(folder / "out" / "rows.parquet", columns=["action_taken", "loan_amount"])
        return [len(rows), (rows["action_taken"] == 3).sum(), rows["loan_amount"].sum()]

    return work, counts
