import dataclasses
import inspect
import subprocess
import sys
import typing
from pathlib import Path

import pytest
from typer.testing import CliRunner

import simeye
from simeye.cli.commands import app
from simeye.printable import Printable
from simeye.text import results

V1 = Path(__file__).parent / "released" / "v1"


def test_the_public_names_are_listed_without_loading_any_library():
    check = (
        "import sys, simeye; assert {'evaluate', 'Layout'} < set(dir(simeye)) == set(simeye.__all__);"
        "import simeye.cli.commands; assert not {'numpy', 'pydantic'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", check], check=True)
    with pytest.raises(AttributeError, match="no attribute 'evalute'"):
        _ = simeye.evalute


@pytest.mark.parametrize("name", dir(simeye))
def test_every_public_result_has_its_text(name):
    public = getattr(simeye, name)
    kind = public.__annotations__["return"] if inspect.isfunction(public) else None
    if dataclasses.is_dataclass(kind) and kind.__name__ not in ("Dataset", "Summary"):
        assert issubclass(kind, Printable)
        describe = getattr(results, kind.__name__.lower())
        assert typing.get_type_hints(describe, localns={kind.__name__: kind})["result"] is kind


def test_a_result_prints_as_its_command_does_and_shows_so_in_a_notebook():
    result = simeye.inspect(V1 / "capture")
    printed = CliRunner().invoke(app, ["inspect", str(V1 / "capture")]).stdout
    assert printed == f"{result}\n" and printed.startswith("Format ")
    assert result._repr_mimebundle_(include=None) == {"text/plain": str(result)}


def test_warnings_lead_the_text():
    summary = simeye.read_summary(V1 / "results" / "study")
    poor = dataclasses.replace(summary.front[0], chance=summary.front[0].error)
    warnings, body = str(dataclasses.replace(summary, front=(poor,), recommendation=None)).split(
        "\n\n", 1
    )
    assert warnings.startswith("Warning") and "near chance" in warnings
    assert poor.layout in body and "Report" not in body
