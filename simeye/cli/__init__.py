"""The command line. Exit status: 0 for success, 2 for bad input, 70 for a bug, 130 after Ctrl-C."""

import atexit
import gc
import os
import sys
import traceback

from simeye.errors import InputError


def main() -> None:
    # Work is shared out by thread and by process, and a library's own threads would only spin.
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    # Loading the libraries makes a million objects that are never garbage, so look for it rarely.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    from simeye.cli.commands import app

    try:
        app(prog_name="simeye")
    except (InputError, OSError) as error:
        message = str(error)
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}."
        print(f"Error: {message}", file=sys.stderr)
        sys.exit(2)
    except Exception:  # the usual status of 1 would read as a missed --max-error
        traceback.print_exc()
        print("This is a bug in simeye, and not in your input. Please report it.", file=sys.stderr)
        sys.exit(70)
