"""The `comoment` command. It parses arguments and calls the public functions."""

import io
import sys

from comoment._errors import ComomentError


def main() -> None:
    from comoment._report.escape import terminal
    from comoment.cli.app import app

    if isinstance(sys.stdout, io.TextIOWrapper):  # a console that lacks "²" must still get its report
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="comoment")
    except (ComomentError, OSError) as error:
        sys.exit("comoment: " + "\n".join(map(terminal, str(error).split("\n"))))
    except MemoryError:
        sys.exit("comoment: there is not enough memory. Use fewer columns or groups.")
