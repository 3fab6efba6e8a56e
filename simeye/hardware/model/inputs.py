"""One camera as a saved model takes it, from its stored frames to the estimator's pixels."""

from dataclasses import asdict, replace
from typing import Literal, Self

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from simeye.arrays import Array
from simeye.dataset.dataset import Dataset
from simeye.dataset.images import Images, Reduced, Treated, area_weights
from simeye.dataset.treatment import Treatment
from simeye.design.files import Name, Record
from simeye.design.layout import WHOLE_IMAGE, Crop
from simeye.design.sensor import Side
from simeye.errors import InputError
from simeye.sources.cache import CachedReduction


class Input(Record):
    """One camera as the model takes it. `native_px` is the size of its upright frames."""

    name: Name
    native_px: tuple[int, int]
    crop: Crop = WHOLE_IMAGE
    resolution_px: tuple[Side, Side]
    eight_bit: bool
    # The rest is its Treatment in training: what makes upright frames of the camera's own.
    pane: tuple[NonNegativeInt, PositiveInt] = (0, 1)
    flip: tuple[Literal[0, 1], ...] = ()
    quarter_turns: int = 0
    border_px: NonNegativeInt = 0
    bayer: bool = False
    stated: bool = False
    as_shown: bool = False  # whether a video's own rotation was followed

    @classmethod
    def of(cls, name: str, images: Images, row: int) -> Self:
        source = images.source if isinstance(images, Reduced) else images
        batch = next(source.batches(np.array([row])), None)
        known = {
            "name": name,
            "native_px": source.size_px,
            "crop": images.crop if isinstance(images, Reduced) else WHOLE_IMAGE,
            "resolution_px": images.size_px,
            "eight_bit": bool(batch and batch[1].dtype == np.uint8),
            "as_shown": True,
        }
        return cls.parse(known | asdict(source.stored()[1]), name)

    @classmethod
    def all_of(cls, data: Dataset) -> tuple[Self, ...]:
        """In the order of their pixels."""
        names = [name for stack in data.stacks or [tuple(data.images)] for name in stack]
        inputs = tuple(cls.of(name, data.images[name], int(data.usable.argmax())) for name in names)
        for each in (each for each in inputs if each.native_px == (1, 1)):
            raise InputError(
                f"The signal '{each.name}' is scaled by this capture's own range, so a model of it "
                "would be wrong on any other. Leave it out of the layout."
            )
        return inputs

    def takes_way_up_from(self, own: Treatment) -> bool:
        """A capture.toml comes first, then the training capture's, and then a device's default."""
        return own.stated or bool(own.flip and not self.stated)

    def treatment(self, stored_px: tuple[int, int], own: Treatment | None = None) -> Treatment:
        """Training's, for stored frames of this size, save what a capture's `own` knows better."""
        own = own or Treatment()
        way_up = own if self.takes_way_up_from(own) else self
        pane = self.pane if own.pane[1] == 1 else own.pane
        trained = Treatment(
            pane, way_up.flip, way_up.quarter_turns, self.border_px, self.bayer, own.stated
        )
        # The panes may have been parted already, and a model need not know its camera's border.
        others = (
            replace(trained, pane=own.pane),
            replace(trained, border_px=own.border_px, bayer=own.bayer),
        )
        for treatment in (trained, *others):
            if treatment.size_px(stored_px) == self.native_px:
                return treatment
        raise self._wrong_size(trained.size_px(stored_px))

    def upright(self, frame: Array) -> Array:
        """From a grey frame as the camera gives it."""
        return self.treatment((frame.shape[1], frame.shape[0])).apply(frame[None])[0]

    def require_size(self, size_px: tuple[int, int]) -> None:
        if size_px != self.native_px:
            raise self._wrong_size(size_px)

    def _wrong_size(self, size_px: tuple[int, int]) -> InputError:
        """Another mode of a camera often has another field of view, so it is not rescaled."""
        return InputError(
            "Camera '{}' has {}x{} pixels, but the model was trained on {}x{}.".format(
                self.name, *size_px, *self.native_px
            )
        )

    def as_trained(self, images: Images) -> Images:
        """A capture's or a video's frames, upright and at full size."""
        stored, own = images.stored(self.as_shown)
        treatment = self.treatment(stored.size_px, own)
        return images if self.as_shown and treatment == own else Treated(stored, treatment)

    def reduced(self, images: Images) -> Images:
        """From upright frames."""
        self.require_size(images.size_px)
        if (self.resolution_px, self.crop) == (self.native_px, WHOLE_IMAGE):
            return images
        return CachedReduction(images, self.resolution_px, self.crop)

    def weights(self, axis: int, pooled: int) -> tuple[slice, Array]:
        """Crop, reduction and the estimator's own pooling along one axis, as one matrix."""
        side = self.resolution_px[axis]
        used, first = area_weights(self.native_px[axis], self.crop[axis], self.crop[axis + 2], side)
        return used, area_weights(side, 0, 1, pooled)[1] @ first
