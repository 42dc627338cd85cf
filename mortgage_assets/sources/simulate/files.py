"""Write a set of simulated files side by side."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tqdm import tqdm

from mortgage_assets.errors import UsageError
from mortgage_assets.sources.identify import identify
from mortgage_assets.sources.simulate import freddie, hmda
from mortgage_assets.warehouse import machine


def write_files(
    folder: Path,
    vintages: dict[int, int],
    years: dict[int, int],
    seed: int = 0,
    release: int = 48,
    is_full: bool = False,
    odds_ratio: float = hmda.ODDS_RATIO,
) -> list[Path]:
    """`vintages` and `years` give the loans or records of each."""
    # The names are Freddie Mac's own, so a real download could be in the way.
    for path in (freddie.file_name(folder, vintage, is_full) for vintage in vintages):
        if path.exists() and not any(member.is_simulated for member in identify(path, folder)[0]):
            raise UsageError(f"{path} is not a simulated file, so it is left alone. Name another folder.")
    with ThreadPoolExecutor(machine.threads()) as pool:
        tasks = [
            pool.submit(freddie.write_vintage, folder, v, loans, seed, release, is_full)
            for v, loans in vintages.items()
        ]
        tasks += [
            pool.submit(hmda.write_year, folder, year, records, seed, odds_ratio) for year, records in years.items()
        ]
        return [task.result() for task in tqdm(tasks, "Simulating", unit="file", leave=False, disable=None)]
