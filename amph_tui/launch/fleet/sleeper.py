"""A detached run of release 0.1.0 starts this when it parks."""

import sys

from amph_tui.fleet.sleeper import main

if __name__ == "__main__":
    main(sys.argv[1])
