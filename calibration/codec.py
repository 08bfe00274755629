"""Core values as bytes and back: MessagePack, with arrays in NumPy's own format. Nothing is pickled."""

import io
from typing import Any

import msgspec
import numpy as np

ARRAY_EXTENSION = 1


def _pack(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        buffer = io.BytesIO()
        np.save(buffer, np.asarray(value, order="C"), allow_pickle=False)
        return msgspec.msgpack.Ext(ARRAY_EXTENSION, buffer.getbuffer())
    raise NotImplementedError(f"cannot store a {type(value).__name__}")


def _unpack(code: int, data: memoryview) -> np.ndarray:
    return np.load(io.BytesIO(data), allow_pickle=False)


def encode(value: object) -> bytes:
    """Equal values give equal bytes, so that a hash of them names the value."""
    return msgspec.msgpack.encode(value, enc_hook=_pack, order="deterministic")


def decode(data: bytes, kind: Any) -> Any:
    return msgspec.msgpack.decode(data, type=kind, ext_hook=_unpack, dec_hook=lambda _, array: array)
