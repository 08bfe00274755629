"""Every command as a whole process, start-up included, against one that has nothing to do."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.large_model import CHANNELS, TESTS, WEEKS, write_files

SIZES = {"3 geos": (3, 2000), "50 geos": (50, 4000)}
MANAGE = Path(__file__).parent.parent / "manage.py"
COMMANDS = (
    "import_model exported.zip --name m",
    "import_tests tests.csv --model m",
    "calibrate m --dry-run",
    "export_prior m --channel tv",
    "calibrate m",
    "show_version m --number 2",
    "budget m --after 2",
    "next_test m",
    "plan_test m --channel tv --cut 30 --start 2030-01-07 --weeks 6 --se 100000",
    "export_tests m lift.xlsx",
    "export_version m bundle.zip",
    "export_version m draws.nc",
    "evidence_pack m 2",
    "replay m 2",
    "verify_history",
    "backup backup.zip",
)


def seconds(command: str, folder: Path) -> float:
    began = time.perf_counter()
    environment = os.environ | {"UMP_DATA_DIR": str(folder / "store"), "DATABASE_URL": "", "REDIS_URL": ""}
    done = subprocess.run([sys.executable, MANAGE, *command.split()], cwd=folder, env=environment, capture_output=True)
    if done.returncode:
        raise SystemExit(f"ump {command}: {done.stderr.decode()}")
    return time.perf_counter() - began


def main() -> None:
    columns = []
    for geos, draws in SIZES.values():
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            write_files(folder, geos, draws)
            seconds("verify_history", folder)  # sets the store up
            columns.append([seconds(command, folder) for command in ("version", *COMMANDS)])
    idle = min(column[0] for column in columns)
    print(f"{WEEKS} weeks, {CHANNELS} channels and {TESTS} tests. `ump version` takes {idle:.2f} s.\n")
    print("| Command |", *(f"{size}, s | Against `ump version` |" for size in SIZES))
    print("|---" + "|--:" * 2 * len(SIZES) + "|")
    for command, *times in zip(COMMANDS, *(column[1:] for column in columns), strict=True):
        print(f"| `{command}` |", *(f"{each:.1f} | {each / idle:.1f} |" for each in times))


if __name__ == "__main__":
    main()
