"""`python -m gpuwhy` becomes the program, and tells it which Python was meant."""

import os
import signal
import sys

from gpuwhy._program import CheckError, find_program


def main() -> None:
    # Python ignores these, and a command under `run` or `trace` would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    try:
        variables = {**os.environ, "GPUWHY_CALLING_PYTHON": sys.executable}
        os.execve(find_program(), ["gpuwhy", *sys.argv[1:]], variables)
    except (CheckError, OSError) as error:
        print(f"gpuwhy: {error}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
