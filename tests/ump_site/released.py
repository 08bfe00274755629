"""Write this release's store for later releases to open: `python -m tests.ump_site.released`, once for each release."""

import json
import tempfile
from importlib.metadata import version
from pathlib import Path

from tests.stack import Stack

FOLDER = Path(__file__).parent / "stores"


def main():
    backup = FOLDER / f"{version('ump')}.zip"
    FOLDER.mkdir(exist_ok=True)
    backup.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        stack = Stack(folder)
        stack.python("from tests.ump_site import history; history.build(); history.add_other_tiers()")
        stack.json("backup", backup)
        models = [name for (name,) in stack.query("SELECT name FROM calibration_marketingmodel")]
        expected = {
            "head": stack.json("verify_history")["head"],
            "production": {name: stack.json("show_version", name) for name in models},
        }
    backup.with_suffix(".json").write_text(json.dumps(expected, indent=1) + "\n")
    print(f"Wrote {backup.name}, {backup.stat().st_size:,} bytes.")


if __name__ == "__main__":
    main()
