"""Results print as their command prints them, in a notebook and with `print`."""

from importlib import import_module
from pathlib import Path


class Printable:
    """A result whose text is written by the function of its name in `simeye.text.results`."""

    def text(self, out: Path | None = None) -> str:
        """Led by its warnings. With `out`, where its files were written, the text names them."""
        return import_module("simeye.text.results").text(self, out)

    def __str__(self) -> str:
        return self.text()

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """For IPython, which would prefer a dataclass's `repr` to an inherited `_repr_pretty_`."""
        return {"text/plain": self.text()}
