"""Saves checkpoints during training."""

import os
import re
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from primir._base.choice import choice
from primir._base.errors import UnsupportedError, UsageError, refuse_encryption
from primir.nn._saving.checkpoints import save_checkpoint
from primir.nn._settings import at_least_zero
from primir.nn.cell import Cell
from primir.train.callback._callback import Callback, RunContext, step_in_epoch

_COUNTS = {"epoch_num": "cur_epoch_num", "step_num": "cur_step_num"}


class CheckpointConfig:
    """When `ModelCheckpoint` saves, what it saves, and how many files it keeps.

    Args:
        save_checkpoint_steps, save_checkpoint_seconds: The interval. The seconds count only if the steps are 0 or None.
        keep_checkpoint_max: How many of the latest files stay. If it is 0 or None, `keep_checkpoint_per_n_minutes`
            keeps one for each such period, and the latest.
        saved_network: A cell to save in place of the whole step, which includes the optimizer's state.
        append_info: "epoch_num", "step_num" and a dict of other values. A count in that dict is where it starts.
        exception_save: Also saves when an exception ends the run.
        integrated_save, async_save: They change nothing here: a file is whole before training goes on.
    """

    def __init__(
        self,
        save_checkpoint_steps: int | None = 1,
        save_checkpoint_seconds: int | None = 0,
        keep_checkpoint_max: int | None = 5,
        keep_checkpoint_per_n_minutes: int | None = 0,
        integrated_save: bool = True,
        async_save: bool | str = False,
        saved_network: Cell | None = None,
        append_info: Sequence[str | Mapping[str, Any]] | None = None,
        enc_key: bytes | None = None,
        enc_mode: str = "AES-GCM",
        exception_save: bool = False,
        crc_check: bool = False,
        remove_redundancy: bool = False,
        format: str = "ckpt",
    ) -> None:
        refuse_encryption(enc_key)
        if remove_redundancy:
            raise UnsupportedError("remove_redundancy spreads parameters over devices, and primir runs on one")
        policy = save_checkpoint_steps, save_checkpoint_seconds, keep_checkpoint_max, keep_checkpoint_per_n_minutes
        if not sum(at_least_zero("an interval or a number of checkpoints", number or 0) for number in policy):
            raise UsageError("the intervals and the numbers of checkpoints to keep cannot all be 0")
        self.save_checkpoint_steps = save_checkpoint_steps
        self.save_checkpoint_seconds = None if save_checkpoint_steps else save_checkpoint_seconds
        self.keep_checkpoint_max = keep_checkpoint_max or (0 if keep_checkpoint_per_n_minutes else 1)
        self.keep_checkpoint_per_n_minutes = None if keep_checkpoint_max else keep_checkpoint_per_n_minutes
        self.integrated_save, self.async_save, self.saved_network = integrated_save, async_save, saved_network
        self.exception_save, self.crc_check = exception_save, crc_check
        self.format = choice("format", format, ("ckpt", "safetensors"))
        names = [choice("a name in append_info", x, list(_COUNTS)) for x in append_info or () if isinstance(x, str)]
        self.append_dict: dict[str, Any] = dict.fromkeys(names, 0)
        for values in append_info or ():
            self.append_dict.update({} if isinstance(values, str) else values)

    def get_checkpoint_policy(self) -> dict[str, Any]:
        """The settings that decide when and what to save."""
        names = "save_checkpoint_steps save_checkpoint_seconds keep_checkpoint_max keep_checkpoint_per_n_minutes"
        return {name: getattr(self, name) for name in (*names.split(), "saved_network")}


def _unused_prefix(directory: Path, prefix: str) -> str:
    """`prefix`, or with a number if an earlier run has left checkpoints under it."""
    pattern = re.compile(rf"{re.escape(prefix)}(?:_(\d+))?-.*\.(?:ckpt|safetensors)")
    taken = [int(match[1] or 0) for name in os.listdir(directory) if (match := pattern.fullmatch(name))]
    return f"{prefix}_{max(taken) + 1}" if taken else prefix


def _checked_prefix(prefix: object) -> str:
    if not isinstance(prefix, str) or "/" in prefix:
        raise UsageError(f"the prefix must be the start of a file's name, without a folder, but is {prefix!r}")
    return prefix


class ModelCheckpoint(Callback):
    """Saves `PREFIX-EPOCH_STEP.ckpt` at intervals and at the end. It deletes only files that it has written itself.

    Args:
        prefix: A function of the run's state gives the whole name but for its suffix, and all such files stay.
        directory: It may be such a function too.
    """

    def __init__(
        self,
        prefix: str | Callable[[Any], str] = "CKP",
        directory: str | os.PathLike[str] | Callable[[Any], str] | None = None,
        config: CheckpointConfig | None = None,
    ) -> None:
        self._config = config or CheckpointConfig()
        self._prefix = prefix if callable(prefix) else _checked_prefix(prefix)
        self._directory = directory if callable(directory) else Path(directory or ".").resolve()
        if isinstance(self._directory, Path):
            self._directory.mkdir(parents=True, exist_ok=True)
            if isinstance(self._prefix, str):
                self._prefix = _unused_prefix(self._directory, self._prefix)
        self._written: dict[Path, float] = {}
        self._last_step, self._last_time = 0, time.monotonic()
        self._state: Any = None
        self.latest_ckpt_file_name = ""

    def begin(self, run_context: RunContext) -> None:
        self._state = run_context.original_args()
        self._last_step = self._state.get("cur_step_num", 0)

    def step_end(self, run_context: RunContext) -> None:
        state, config = run_context.original_args(), self._config
        if config.save_checkpoint_steps:
            is_due = state.cur_step_num >= self._last_step + config.save_checkpoint_steps
        else:
            is_due = 0 < (config.save_checkpoint_seconds or 0) < time.monotonic() - self._last_time
        if is_due:
            self._save_and_prune(state)

    def end(self, run_context: RunContext) -> None:
        state, config = run_context.original_args(), self._config
        if state.cur_step_num != self._last_step and (config.save_checkpoint_steps or config.save_checkpoint_seconds):
            self._save_and_prune(state)

    def __exit__(self, *err: object) -> None:
        state, self._state = self._state, None
        if err[0] is not None and self._config.exception_save and state and state.cur_step_num:
            self._save(state, "_breakpoint")

    def _save(self, state: Any, mark: str = "") -> Path:
        config, prefix = self._config, self._prefix
        directory = Path(self._directory(state)) if callable(self._directory) else self._directory
        directory.mkdir(parents=True, exist_ok=True)
        place = f"{state.cur_epoch_num}_{step_in_epoch(state)}"
        name = _checked_prefix(prefix(state)) if callable(prefix) else f"{prefix}-{place}"
        path = directory / f"{name}{mark}.{config.format}"
        extras = {key: x + state[_COUNTS[key]] if key in _COUNTS else x for key, x in config.append_dict.items()}
        network = state.train_network if config.saved_network is None else config.saved_network
        save_checkpoint(network, path, append_dict=extras, crc_check=config.crc_check, format=config.format)
        self.latest_ckpt_file_name = str(path)
        return path

    def _save_and_prune(self, state: Any) -> None:
        path = self._save(state)
        self._last_step, self._last_time = state.cur_step_num, time.monotonic()
        if callable(self._prefix):
            return
        self._written.pop(path, None)
        earlier = [x for x in self._written if x.parent == path.parent]
        self._written[path] = self._last_time
        if count := self._config.keep_checkpoint_max:
            spare = earlier[: max(len(earlier) + 1 - count, 0)]
        else:
            period = 60 * (self._config.keep_checkpoint_per_n_minutes or 0)
            spare = [x for x in earlier if self._last_time - self._written[x] < period][1:]
        for old in spare:
            old.unlink(missing_ok=True)
            del self._written[old]
