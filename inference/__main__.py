"""`python -m inference MODEL.onnx PATH...`, which is `screen` with neither Django nor torch."""

import glob
import io
import os
import sys
from argparse import ArgumentParser
from functools import partial
from pathlib import Path

from imaging.details.errors import Refusal
from inference import command
from methods.decisions.recommendations import NOTICE


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows would write a file in its code page, and end each row with a blank line.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", newline="")
    parser = ArgumentParser(
        "python -m inference",
        description=f"Screen photographs with a bundle, as CSV on standard output. {NOTICE}",
    )
    command.add_arguments(parser)
    flags = vars(parser.parse_args())
    flags["paths"] = [found for path in flags["paths"] for found in _expanded(path)]
    try:
        command.run(flags, write=sys.stdout.write, tell=partial(print, file=sys.stderr))
    except Refusal as refusal:
        sys.exit(str(refusal))
    except KeyboardInterrupt:
        sys.exit("Interrupted.")
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os._exit(1)


def _expanded(path: Path) -> list[Path]:
    """Windows' shells leave `*.jpg` to the program."""
    if "*" not in str(path) or os.path.lexists(path):
        return [path]
    pattern = "*".join(map(glob.escape, str(path).split("*")))
    return sorted(map(Path, glob.glob(pattern))) or [path]  # noqa: PTH207


if __name__ == "__main__":
    main()
