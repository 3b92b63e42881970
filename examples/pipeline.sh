#!/bin/sh
# Tables go in through standard input and come out through standard output.
set -e
kflows fetch --system Henon --samples 400 --csv | kflows train --data - -o henon.h5 >&2
# The forecast streams, so head stops a billion steps at once.
kflows forecast henon.h5 --steps 1000000000 | head -n 6
