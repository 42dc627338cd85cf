"""Write a set of simulated files side by side."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tqdm import tqdm

from mortgage_assets.sources.simulate import fannie, freddie, hmda
from mortgage_assets.sources.simulate.geography import TRACTS
from mortgage_assets.warehouse import machine

MIN_LOANS_A_QUARTER = 10


def write_files(
    folder: Path,
    vintages: dict[int, int],
    years: dict[int, int],
    seed: int = 0,
    release: int = 48,
    is_full: bool = False,
    odds_ratio: float = hmda.ODDS_RATIO,
    acquisitions: dict[int, int] | None = None,
    fannie_layout: str = "113",
    lenders: int = hmda.LENDERS,
    tracts: int = TRACTS,
) -> list[Path]:
    """Write invented files, none of them over a file that was not simulated.

    Args:
        folder: Where to write them.
        vintages: Freddie Mac loans by origination year.
        years: HMDA records by year.
        seed: The same seed gives the same files.
        release: Freddie Mac's layout.
        is_full: Nest Freddie Mac's quarters, like the full data set.
        odds_ratio: The planted denial odds for Black applicants.
        acquisitions: Fannie Mae loans by year of acquisition, in a file for each quarter.
        fannie_layout: The single file's number of fields, or `pair`.
        lenders: The number of HMDA lenders.
        tracts: The number of census tracts.
    """
    jobs = []
    for vintage, loans in vintages.items():
        jobs.append(partial(freddie.write_vintage, folder, vintage, loans, seed, release, is_full))
    for year, loans in (acquisitions or {}).items():
        for quarter in (1, 2, 3, 4):
            size = max(loans // 4, MIN_LOANS_A_QUARTER)
            jobs.append(partial(fannie.write_quarter, folder, year, quarter, size, seed, fannie_layout))
    for year, records in years.items():
        jobs.append(partial(hmda.write_year, folder, year, records, seed, odds_ratio, lenders, tracts))
    with ThreadPoolExecutor(machine.threads()) as pool:
        tasks = [pool.submit(job) for job in jobs]
        return [task.result() for task in tqdm(tasks, "Simulating", unit="file", leave=False, disable=None)]
