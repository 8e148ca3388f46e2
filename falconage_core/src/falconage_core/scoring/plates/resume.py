"""Finished plates, kept until their run succeeds so that a rerun need not read them again."""

import hashlib
import json
import os
import sys
import time
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import cattrs
import numpy as np

from falconage_core import __version__, registry
from falconage_core.errors import FalconError, warn
from falconage_core.io.write import write_files
from falconage_core.scoring.plates.task import Finished, Task
from falconage_core.specs import Clock

KEEP_SECONDS = 14 * 24 * 3600
SUFFIX = ".plate.npz"


class Checkpoints:
    """One file for each plate, named by everything that could change its scores."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._code = repr([__version__, [(p.package, p.version) for p in registry.load().plugins]])
        self._discard(p for p in folder.glob(f"*{SUFFIX}") if _age(p) > KEEP_SECONDS)

    def path(self, task: Task) -> Path | None:
        """None for an input that is not a file, which cannot be recognised again."""
        if not isinstance(file := task.plate.holder, Path) or not file.exists():
            return None
        status = file.stat()
        identity = file, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        clocks = [
            (c.clock, _model_stamp(c.clock), c.named, list(c.other_tissue)) for c in task.chosen
        ]
        settings = task.options, task.declared, task.shared, task.moments, list(task.covariates)
        digest = hashlib.sha256(repr([self._code, identity, clocks, settings]).encode())
        for choice in task.chosen:
            digest.update(b"".join(samples.tobytes() for samples in choice.other_tissue.values()))
        digest.update(b"".join(values.tobytes() for values in task.covariates.values()))
        return self.folder / f"{digest.hexdigest()[:32]}{SUFFIX}"

    def load(self, path: Path | None) -> Finished | None:
        if path is None:
            return None
        try:
            with np.load(path, allow_pickle=False) as stored:
                content = json.loads(stored["content"].tobytes())
                return _converter(dict(stored)).structure(content, Finished)
        except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile):
            return None

    def save(self, path: Path | None, finished: Finished) -> None:
        if path is None:
            return
        arrays: dict[str, Any] = {}
        content = json.dumps(_converter(arrays).unstructure(finished)).encode()
        arrays["content"] = np.frombuffer(content, np.uint8)
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_files({path: lambda draft: np.savez(draft, **arrays)})
        except (OSError, FalconError):
            warn(f"Finished plates cannot be kept in {self.folder}, so a rerun will start over.")

    def clear(self, paths: Iterable[Path | None]) -> None:
        self._discard(filter(None, paths))
        with suppress(OSError):
            self.folder.rmdir()

    @staticmethod
    def _discard(paths: Iterable[Path]) -> None:
        for path in list(paths):
            with suppress(OSError):
                path.unlink()


def _model_stamp(clock: Clock) -> int | None:
    """A model under development changes while its package's version does not."""
    module = sys.modules.get(clock.model.partition(":")[0])
    file = getattr(module, "__file__", None)
    return os.stat(file).st_mtime_ns if file and os.path.exists(file) else None


def _age(path: Path) -> float:
    try:
        return time.time() - path.stat().st_mtime
    except OSError:
        return 0


def _converter(arrays: dict[str, Any]) -> cattrs.BaseConverter:
    """Between records and JSON, in which each array is its name in `arrays`."""

    def put(array: Any) -> str:
        arrays[name := str(len(arrays))] = array
        return name

    def is_array(kind: Any) -> bool:
        return getattr(kind, "__origin__", kind) is np.ndarray

    converter = cattrs.BaseConverter(detailed_validation=False)
    converter.register_unstructure_hook_func(is_array, put)
    converter.register_structure_hook_func(is_array, lambda name, _: arrays[name])
    return converter
