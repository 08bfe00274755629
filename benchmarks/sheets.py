"""Reading tables and test results, against pandas' time to parse the same bytes. Times are CPU seconds."""

import io
import time
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from functools import partial

import numpy as np
import pandas as pd

from calibration.core.mmm.model import Outcome
from calibration.core.policy import Registry
from calibration.core.record import ModelFacts
from calibration.formats.sheets.reading import read_sheet
from calibration.formats.sheets.writing import write_table
from calibration.formats.tests.reading import read_tests

FACTS = ModelFacts(outcome=Outcome("revenue"), currency="USD", channels=("tv",), period_days=7)
HEADER = ("test_id", "channel", "design", "quantity", "start", "end", "spend", "estimate", "se")

Case = tuple[str, int, Callable[[], object], Callable[[], object]]


def best_time(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def draws(rows: int, columns: int, separator: str, decimal: str) -> Case:
    values = np.random.default_rng(0).lognormal(size=(rows, columns))
    lines = [separator.join(f"beta_{place}" for place in range(columns))]
    lines += [separator.join(f"{value:.6f}" for value in row).replace(".", decimal) for row in values.tolist()]
    data = "\n".join(lines).encode()

    def ours() -> object:
        sheet = read_sheet(data)
        return sheet.matrix(sheet.columns)

    name = f"{rows:,} × {columns:,} numbers, decimal {'comma' if decimal == ',' else 'point'}"
    return name, len(data), ours, lambda: pd.read_csv(io.BytesIO(data), sep=separator, decimal=decimal)


def tests(count: int, kind: str) -> Case:
    days = [date(2026, 1, 5) + timedelta(days=number) for number in range(count)]
    rows = [(f"t{day}", "tv", "geo_randomized", "ROAS", day, day, day.toordinal(), 1.5, 0.4) for day in days]
    data = write_table(kind, HEADER, rows)

    def ours() -> None:
        assert len(read_tests(data, "", FACTS, Registry()).tests) == count

    parse = pd.read_csv if kind == "csv" else partial(pd.read_excel, engine="openpyxl")
    return f"{count:,} tests, {kind.upper()}, read and checked", len(data), ours, lambda: parse(io.BytesIO(data))


def cases() -> Iterator[Case]:
    for columns in (200, 2_000):
        yield draws(4_000, columns, ",", ".")
        yield draws(4_000, columns, ";", ",")
    for count in (20, 500, 5_000):
        yield tests(count, "csv")
        yield tests(count, "xlsx")


def main() -> None:
    print("| Table | MB | Ours | pandas | Ours over pandas |\n|---|--:|--:|--:|--:|")
    for name, size, ours, peer in cases():
        own, other = best_time(ours), best_time(peer)
        print(f"| {name} | {size / 1e6:.2f} | {own:.3f} | {other:.3f} | {own / other:.1f} |", flush=True)


if __name__ == "__main__":
    main()
