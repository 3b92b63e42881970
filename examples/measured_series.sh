#!/bin/sh
# From a logger's export to a forecast with error bands: examples/measured_series.sh FILE
set -e
kflows train --data "$1" -o measured.h5
kflows forecast measured.h5 --steps 30 --interval 0.9 --plot forecast.png -o forecast.csv
