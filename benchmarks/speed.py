"""Print the speed table. An argument is a regular expression that picks jobs by name."""

import re
import sys
import warnings

import from_files  # noqa: F401  (it and in_memory register the jobs)
from harness import CASES, HEADING, row

if __name__ == "__main__":
    warnings.simplefilter("ignore")  # the peers' own
    print(HEADING)
    for name in CASES:
        if re.search(sys.argv[1] if sys.argv[1:] else "", name):
            print(row(name), flush=True)
