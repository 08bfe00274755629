import numpy as np
import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from msgspec.structs import replace

from calibration import codec, storage
from calibration.core.mmm.model import Draws
from calibration.core.state import State
from calibration.file_storage import DurableFileStorage
from calibration.simulation import simulated_model


@pytest.fixture
def state(own_files):
    imported = simulated_model(geos=3, weeks=20, draws=40)
    return State(imported.model, "B", imported.draws)


def test_a_state_comes_back_equal_from_cold(state, monkeypatch):
    monkeypatch.setattr(storage, "CHUNK_BYTES", 2000)
    state = replace(state, fitted=state.draws, log_weights=np.linspace(-1, 0, 40), declared=("t1",))
    digest = storage.save_state(state)
    storage.warm.clear()
    assert len(storage.files_of(digest)) == 3 + 6
    assert codec.encode(storage.load_state(digest)) == codec.encode(state)


def test_reweighting_stores_no_draws_again(state):
    parent = storage.files_of(storage.save_state(state))
    storage.warm.clear()
    child = storage.files_of(storage.save_state(replace(state, log_weights=np.zeros(40))))
    assert parent[1:-1] == child[1:-1]
    assert parent[0] != child[0]


def test_moving_one_channel_stores_only_its_chunk(state, monkeypatch):
    monkeypatch.setattr(storage, "CHUNK_BYTES", 1)
    parent = set(storage.files_of(storage.save_state(state)))
    moved = Draws(state.draws.values | {"beta[tv]": state.draws.values["beta[tv]"] * 2}, 4)
    child = set(storage.files_of(storage.save_state(replace(state, draws=moved, fitted=state.draws))))
    assert len(child - parent) == 2  # the chunk and the manifest


def test_a_warm_value_is_written_again_if_its_file_is_gone(state):
    digest = storage.save_state(state)
    chunk = storage.files_of(digest)[2]
    default_storage.delete(storage.name_of(chunk))
    storage.save_state(state)
    assert default_storage.exists(storage.name_of(chunk))


def test_warm_values_keep_to_their_budget(state, monkeypatch):
    monkeypatch.setattr(storage, "WARM_BYTES", 100)
    digest = storage.save_state(state)
    assert storage.load_state(digest).model is not storage.load_state(digest).model


def test_a_changed_file_is_never_used(state):
    digest = storage.save_state(state)
    storage.warm.clear()
    default_storage.save(storage.name_of(storage.files_of(digest)[2]), ContentFile(b"other draws"))
    with pytest.raises(storage.DamagedFile, match="changed"):
        storage.load_state(digest)


def test_a_write_that_fails_leaves_no_file(tmp_path):
    class RunsOutOfDisk(ContentFile):
        def read(self, size):
            if self.tell():
                raise OSError("No space left on device")
            return self.file.read(2)

    with pytest.raises(OSError, match="No space"):
        DurableFileStorage(tmp_path).save("blobs/ab/abc", RunsOutOfDisk(b"draws"))
    assert list((tmp_path / "blobs/ab").iterdir()) == []
