"""Core values stored once, under the SHA-256 of their bytes, through Django's storage API.

A state is a manifest of separate files: the model, the draws in chunks, and the rest. A reweighted version
shares all but the last with its parent, and no step holds more than one chunk of the draws twice in memory.
"""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Iterator
from typing import Any, NamedTuple

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from msgspec import structs

from calibration import codec
from calibration.core.base import Array, Frozen
from calibration.core.errors import InputError
from calibration.core.mmm.model import Draws, Model, Outcome, ReportedModel
from calibration.core.state import Absorbed, Imported, State

HISTORY, HELD = "blobs", "uploads"
CHUNK_BYTES = 16 * 2**20
WARM_BYTES = 512 * 2**20
STORED_APART = ReportedModel(Outcome(""), "")


class DamagedFile(Exception):
    """A stored file is missing, or is not what its name says."""


class StoredDraws(Frozen, frozen=True):
    chunks: tuple[str, ...]
    chains: int


class Manifest(Frozen, frozen=True):
    model: str
    draws: dict[str, StoredDraws]  # by the field that holds them
    rest: str


class _Warm(NamedTuple):
    value: Any
    size: int


class _WarmValues:
    """The values used last. A process that meets one again neither decodes nor hashes it."""

    def __init__(self) -> None:
        self._values: OrderedDict[str, _Warm] = OrderedDict()
        self._lock = threading.Lock()
        self._size = 0

    def get(self, digest: str) -> Any:
        with self._lock:
            if digest not in self._values:
                return None
            self._values.move_to_end(digest)
            return self._values[digest].value

    def digest_of(self, value: Any) -> str | None:
        with self._lock:
            return next((digest for digest, warm in reversed(self._values.items()) if _same(warm.value, value)), None)

    def keep(self, digest: str, value: Any, size: int) -> None:
        with self._lock:
            self._size += size - self._values.pop(digest, _Warm(None, 0)).size
            self._values[digest] = _Warm(value, size)
            while self._size > WARM_BYTES:
                self._size -= self._values.popitem(last=False)[1].size

    def clear(self) -> None:
        with self._lock:
            self._values.clear()
            self._size = 0


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(one[key] is other[key] for key in one)
    return one is other


warm = _WarmValues()


def name_of(digest: str, folder: str = HISTORY) -> str:
    return f"{folder}/{digest[:2]}/{digest}"


def save(value: object) -> str:
    return _write(codec.encode(value))


def load(digest: str, kind: Any) -> Any:
    return codec.decode(_read(digest), kind)


def save_state(state: State | Imported) -> str:
    drawn = {field: value for field, value in structs.asdict(state).items() if isinstance(value, Draws)}
    stored = {
        field: StoredDraws(tuple(map(_save_warm, _chunks(draws))), draws.chains) for field, draws in drawn.items()
    }
    rest = structs.replace(state, model=STORED_APART, **dict.fromkeys(drawn))
    return save(Manifest(_save_warm(state.model), stored, save(rest)))


def load_state(digest: str) -> State:
    return _assemble(digest, State)


def load_imported(digest: str) -> Imported:
    return _assemble(digest, Imported)


def hold(imported: Imported, model_name: str) -> str:
    """Keep rows whose fit may yet fail. Unlike the history's files, this one is shared by no other model."""
    return _write(codec.encode((model_name, imported)), HELD)


def load_held(digest: str) -> Imported:
    if not default_storage.exists(name_of(digest, HELD)):
        raise InputError("This upload is no longer kept. Upload the file again.")
    return codec.decode(_read(digest, HELD), tuple[str, Imported])[1]


def release(digest: str) -> None:
    default_storage.delete(name_of(digest, HELD))


def load_model(state_digest: str) -> Model:
    return _load_warm(load(state_digest, Manifest).model, Model)


def load_absorbed(state_digest: str) -> tuple[Absorbed, ...]:
    """The tests inside a state, without its model or draws."""
    return load(load(state_digest, Manifest).rest, State).absorbed


def files_of(state_digest: str) -> list[str]:
    """The hashes of all files that make up a state, its manifest first."""
    manifest = load(state_digest, Manifest)
    chunks = (chunk for stored in manifest.draws.values() for chunk in stored.chunks)
    return list(dict.fromkeys([state_digest, manifest.model, *chunks, manifest.rest]))


def check(digest: str) -> None:
    """Raise `DamagedFile` unless the stored bytes still have this hash."""
    _read(digest)


def _write(data: bytes, folder: str = HISTORY) -> str:
    digest = hashlib.sha256(data).hexdigest()
    if not default_storage.exists(name_of(digest, folder)):
        default_storage.save(name_of(digest, folder), ContentFile(data))
    return digest


def _read(digest: str, folder: str = HISTORY) -> bytes:
    name = name_of(digest, folder)
    try:
        with default_storage.open(name) as file:
            data = file.read()
    except FileNotFoundError:
        raise DamagedFile(f"The stored file {name} is missing.") from None
    if hashlib.sha256(data).hexdigest() != digest:
        raise DamagedFile(f"The stored file {name} has been changed.")
    return data


def _save_warm(value: object) -> str:
    digest = warm.digest_of(value)
    if digest is None or not default_storage.exists(name_of(digest)):
        data = codec.encode(value)
        digest = _write(data)
        warm.keep(digest, value, len(data))
    return digest


def _load_warm(digest: str, kind: Any) -> Any:
    value = warm.get(digest)
    if value is None:
        data = _read(digest)
        value = codec.decode(data, kind)
        warm.keep(digest, value, len(data))
    return value


def _chunks(draws: Draws) -> Iterator[dict[str, Array]]:
    chunk: dict[str, Array] = {}
    size = 0
    for key, values in sorted(draws.values.items()):
        if chunk and size + values.nbytes > CHUNK_BYTES:
            yield chunk
            chunk, size = {}, 0
        chunk[key] = values
        size += values.nbytes
    yield chunk


def _assemble(digest: str, kind: Any) -> Any:
    manifest: Manifest = load(digest, Manifest)
    drawn = {field: _load_draws(stored) for field, stored in manifest.draws.items()}
    return structs.replace(load(manifest.rest, kind), model=_load_warm(manifest.model, Model), **drawn)


def _load_draws(stored: StoredDraws) -> Draws:
    chunks = (_load_warm(digest, dict[str, Array]) for digest in stored.chunks)
    return Draws({key: values for chunk in chunks for key, values in chunk.items()}, stored.chains)
