"""How the numba kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

# Sums may be reordered so that they vectorise, but NaN and infinity keep their meaning.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz", "arcp"}}
INTERNAL: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
CORE = Path(__file__).parent.parent


def kernel(function: Callable[..., Any]) -> Any:
    """A function for other kernels to call. It may not allocate, so it need not count references to arrays."""
    return numba.njit(**INTERNAL, **OPTIONS)(function)


def inline(function: Callable[..., Any]) -> Any:
    """A small function that must melt into its caller's loop for that loop to vectorise."""
    return numba.njit(forceinline=True, **INTERNAL, **OPTIONS)(function)


def entry(*sources: str, signature: Any = None) -> Callable[[Callable[..., Any]], Any]:
    """A kernel for Python to call, or with `signature` for C, cached on disk.

    numba notices a change only in a function's own file. `sources` names the other files of the core whose kernels
    it calls: their digest goes into the cache's name, so that an upgrade can never run stale code.
    """
    digest = hashlib.sha256(b"".join((CORE / name).read_bytes() for name in ("mmm/compiling.py", *sources)))

    def compile_cached(function: Callable[..., Any]) -> Any:
        function.__qualname__ += f"_{digest.hexdigest()[:12]}"
        if signature is not None:
            return numba.cfunc(signature, cache=True, **OPTIONS)(function)
        return numba.njit(cache=True, nogil=True, **OPTIONS)(function)

    return compile_cached
