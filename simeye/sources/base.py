"""What turns a Layout into a Dataset."""

from typing import Protocol

from simeye.dataset.dataset import Dataset
from simeye.design.layout import Layout


class Source(Protocol):
    def dataset(self, layout: Layout) -> Dataset: ...
