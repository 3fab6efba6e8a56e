"""`targets.csv`, as `simeye record --targets-only` writes it, joined to a recording by time."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import NO_LABELS, TARGETS, Dataset, Unit
from simeye.errors import InputError
from simeye.sources import columns, flashes
from simeye.sources.settings import SETTINGS_FILE, Settings
from simeye.sources.streams import PAUSE_S, Stream, during, with_labels
from simeye.sources.table import Table, read_table

LOG_FILE = "targets.csv"
EVENTS = ("target", "flash", "discard")
DISCARDED = "discarded"
_SAME_RATE = (0.995, 1.005)
_NO_JUMPS = np.empty((0, 2))


@dataclass(frozen=True, eq=False)
class TargetLog:
    """Intervals are rows of (start, end) in Unix seconds."""

    path: Path
    targets: Table  # in order of time
    intervals: dict[str, Array]  # of each kind of event
    labels: Array
    unit: Unit

    @classmethod
    def beside(cls, folder: Path, settings: Settings) -> Self | None:
        """The folder's log, unless it has none or the settings choose other labels."""
        path = folder / LOG_FILE
        if settings.labels == "log" and not path.is_file():
            raise InputError(f'{path}: missing, though {SETTINGS_FILE} has labels = "log".')
        if not path.is_file() or settings.labels not in ("auto", "log"):
            return None
        table = read_table(
            path, {"start_s", "end_s", "event"}.issubset, "start_s, end_s and event columns"
        )
        events = np.char.lower(table.text("event"))
        spans = np.column_stack([table.numbers("start_s"), table.numbers("end_s")])
        sound = np.isin(events, EVENTS) & (spans[:, 0] <= spans[:, 1])
        for row in np.flatnonzero(~sound[:-1])[:1]:  # a crash can cut the last line short
            raise table.error(row, f"needs start_s up to end_s, and an event of {EVENTS}")
        shown = np.flatnonzero(sound & (events == "target"))
        shown = shown[np.argsort(spans[shown, 0], kind="stable")]
        if not len(shown):
            raise InputError(f"{path}: no target was shown.")
        targets = table.only(shown)
        for row in np.flatnonzero(spans[shown[1:], 0] < spans[shown[:-1], 1] - 1e-3)[:1]:
            raise targets.error(row + 1, "this target starts before the one before it has ended")
        intervals = {event: spans[sound & (events == event)] for event in EVENTS}
        intervals["target"] = spans[shown]
        return cls(path, targets, intervals, *columns.gaze(targets, settings))

    def clock(
        self, stream: Stream, ticks: Array, rates: tuple[float, float] = _SAME_RATE
    ) -> flashes.Clock | None:
        """From the flashes that a camera saw, if it saw enough."""
        if stream.images is None or len(self.intervals["flash"]) < flashes.MIN_MATCHES:
            return None
        levels = np.full(len(ticks), np.nan)
        levels[stream.present] = flashes.brightness(stream.images, np.flatnonzero(stream.present))
        return flashes.fit_clock(ticks, levels, self.intervals["flash"], rates)

    def times(
        self,
        time_s: Array,
        witnesses: dict[str, Stream],
        settings: Settings,
        problems: list[str],
        jumps: Array = _NO_JUMPS,
    ) -> Array:
        """A device's own times on the log's clock; NaN where the two cannot be related.

        `jumps` are rows of (from, to), where the device either stalled or had its clock set.
        """
        offset, vouched_s = self._offset_s(time_s, witnesses, settings, problems)
        # After a reset the device's clock says nothing about the log's.
        unknown = time_s < np.fmax.accumulate(time_s)
        if len(jumps):
            ends = np.sort(jumps.mean(axis=1))
            unknown |= ~np.isin(ends.searchsorted(time_s), ends.searchsorted(vouched_s))
            step_s, at_s = np.ptp(jumps[0]), max(jumps[0, 0] - np.nanmin(time_s), 0)
            jump = (
                f"the device's clock jumps by {step_s:,.2f} s, {at_s:.2f} s into the recording: it "
                "was set, or every camera stalled"
            )
            if unknown.any():
                jump += (
                    f". So {unknown.sum():,} frames cannot be matched to {LOG_FILE}. In "
                    f"{SETTINGS_FILE}, give clock_offset_s = 0 if it was a stall, or {-step_s:.2f} "
                    "if the clock was set before the first target"
                )
            problems.insert(0, jump)
        return np.where(unknown, np.nan, time_s + offset)

    def _offset_s(
        self, time_s: Array, witnesses: dict[str, Stream], settings: Settings, problems: list[str]
    ) -> tuple[float, Array]:
        """What to add to a device's times to get the log's, and times at which that is so."""
        if settings.clock_offset_s is not None:
            return settings.clock_offset_s, time_s[~np.isnan(time_s)]
        for name, stream in witnesses.items():
            if clock := self.clock(stream, stream.time_s):
                offsets = clock.time_s - clock.ticks
                offset = float(np.median(offsets))
                problems.append(
                    f"camera '{name}' saw {len(clock.ticks)} of {len(self.intervals['flash'])} "
                    f"flashes, which put the log's clock {offset:+.3f} s from its own"
                )
                return offset, clock.ticks[np.abs(offsets - offset) < PAUSE_S / 2]
        problems.append(
            f"no flashes are seen by {' or '.join(witnesses) or 'any camera'}, so the clocks of "
            f"the device and {LOG_FILE} are taken to agree. If not, set clock_offset_s in "
            f"{SETTINGS_FILE}"
        )
        # They agree from the start, unless the clock was set at once, as scripts do.
        start_s = np.nanmin(time_s, initial=np.inf)
        return 0.0, time_s[np.abs(time_s - start_s - PAUSE_S / 2) < PAUSE_S / 4]

    def label(self, data: Dataset, time_s: Array, problems: list[str]) -> Dataset:
        """`time_s` is each row's time on the log's clock, or NaN."""
        if np.isnan(time_s).all():
            return with_labels(data, data.labels, NO_LABELS)
        starts, ends = self.intervals["target"].T
        index = np.maximum(starts.searchsorted(time_s, "right") - 1, 0)
        inside = (time_s >= starts[index]) & (time_s < ends[index])
        if not inside.any():
            raise InputError(
                f"{self.path}: no frame falls on a target. The targets run from {starts[0]:.0f} to "
                f"{ends[-1]:.0f} s, and the frames from {np.nanmin(time_s):.0f} to "
                f"{np.nanmax(time_s):.0f} s. Use the log of this recording, or set clock_offset_s "
                f"in {SETTINGS_FILE}."
            )
        if missed := len(starts) - len(np.unique(index[inside])):
            problems.append(f"{missed} of the {len(starts)} targets in {LOG_FILE} have no frame")
        needed = ~np.isnan(self.labels[:, 0])
        grouping = {key: columns.group(self.targets, key, needed) for key in columns.GROUPS}
        grouping["held_out"] = columns.given_split(self.targets, needed)
        data = with_labels(
            data,
            np.where(inside[:, None], self.labels[index], np.nan),
            TARGETS,
            unit=self.unit,
            **{key: values[index] for key, values in grouping.items() if values is not None},
        )
        spoilt = np.concatenate([self.intervals["discard"], self.intervals["flash"]])
        return data.leaving_out(during(time_s, *spoilt.T), DISCARDED)
