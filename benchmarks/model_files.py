"""Reading time against file size, for each kind of model file.

    python -m benchmarks.model_files [--geos 20 200]

The PyMC-Marketing and Meridian files are saved models whose geos are repeated. Times are CPU seconds, best of three.
"""

import argparse
import io
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import xarray as xr

from calibration.core.state import State
from calibration.formats.models.bundle import manifest, writer
from calibration.formats.models.choices import ModelChoices
from calibration.formats.models.meridian.schema import parse
from calibration.formats.models.reading import read_model
from calibration.simulation import simulated_model

SAVED = Path(__file__).parent.parent / "tests" / "formats" / "models" / "saved"


def _repeated(data: xr.Dataset, geos: int) -> xr.Dataset:
    repeated = data.isel(geo=np.arange(geos) % data.sizes["geo"])
    return repeated.assign_coords(geo=[f"geo {number}" for number in range(geos)])


def pymc(path: Path, geos: int) -> ModelChoices:
    """With the per-date contributions that make up most of a real file."""
    saved = xr.load_datatree(SAVED / "geo_hierarchical.nc", engine="h5netcdf")
    groups = {
        name: _repeated(saved[name].to_dataset(), geos) for name in ("posterior", "constant_data", "observed_data")
    }
    posterior = groups["posterior"]
    posterior["total_media_contribution_original_scale"] *= geos / saved["posterior"].sizes["geo"]
    dims = ("chain", "draw", "date", "geo")
    posterior["yearly_seasonality_contribution"] = (dims, np.zeros([posterior.sizes[dim] for dim in dims]))
    tree = xr.DataTree.from_dict(groups)
    tree.attrs = saved.attrs
    tree.to_netcdf(path, engine="h5netcdf")
    return ModelChoices()


def meridian(path: Path, geos: int) -> ModelChoices:
    kernel = parse("Kernel", (SAVED / "geo_windowed.binpb").read_bytes())
    model = parse("Model", kernel.model.value)
    posterior = xr.load_dataset(io.BytesIO(model.inference.posterior), engine="scipy")
    names, points = list(posterior["geo"].values), [parse("Point", content) for content in kernel.data.points]
    by_geo = [[point for point in points if point.geo.name == name] for name in names]
    kernel.data.ClearField("points")
    for number in range(geos):
        for point in by_geo[number % len(names)]:
            point.geo.name = f"geo {number}"
            kernel.data.points.append(point.SerializeToString())
    model.inference.posterior = bytes(_repeated(posterior, geos).to_netcdf(engine="scipy"))
    kernel.model.value = model.SerializeToString()
    path.write_bytes(kernel.SerializeToString())
    return ModelChoices()


def _bundle_files(geos: int) -> dict[str, bytes]:
    imported, stream = simulated_model(geos=geos, weeks=156, channels=3, draws=500), io.BytesIO()
    writer.write_bundle(State(imported.model, "B", imported.draws), imported.source, "", stream)
    with zipfile.ZipFile(stream) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _zip(path: Path, files: dict[str, bytes]) -> ModelChoices:
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return ModelChoices()


def exported_bundle(path: Path, geos: int) -> ModelChoices:
    return _zip(path, _bundle_files(geos))


def plain_bundle(path: Path, geos: int) -> ModelChoices:
    return _zip(path, {name: content for name, content in _bundle_files(geos).items() if name != manifest.EXACT})


def spreadsheet(path: Path, geos: int) -> ModelChoices:
    path.write_bytes(_bundle_files(geos)[manifest.DATA])
    return ModelChoices(outcome="search", channels=("tv", "social"))


WRITERS: dict[str, Callable[[Path, int], ModelChoices]] = {
    "PyMC-Marketing": pymc,
    "Meridian": meridian,
    "Bundle, plain": plain_bundle,
    "Bundle, exported": exported_bundle,
    "Spreadsheet": spreadsheet,
}


def _measure(write: Callable[[Path, int], ModelChoices], geos: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model"
        choices, seconds = write(path, geos), []
        for _ in range(3):
            started = time.process_time()
            read_model(path, choices=choices)
            seconds.append(time.process_time() - started)
        return path.stat().st_size / 1e6, min(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--geos", type=int, nargs=2, default=[20, 200], help="two multiples of 20")
    few, many = parser.parse_args().geos
    print(f"| File | MB at {few} geos | Seconds | MB at {many} geos | Seconds | Size ratio | Time ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, write in WRITERS.items():
        (small, quick), (large, slow) = _measure(write, few), _measure(write, many)
        cells = f"{small:.1f} | {quick:.3f} | {large:.1f} | {slow:.3f} | {large / small:.1f} | {slow / quick:.1f}"
        print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
