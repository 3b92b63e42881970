"""Print one measurement as a Markdown table: `python -m benchmarks.part_one bands --method auto`."""

import argparse
from pathlib import Path

from benchmarks.part_one import bands, delays, exponents, growth

MEASUREMENTS = {
    "bands": bands.measure,
    "exponents": exponents.measure,
    "delays": delays.measure,
    "updates": growth.measure_updates,
    "centres": growth.measure_centres,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measurement", choices=MEASUREMENTS)
    parser.add_argument("--method", nargs="+", default=["auto", "sparse-kf"])
    parser.add_argument("--samples", type=int, default=7200, help="training rows, at most 7,200")
    parser.add_argument("--file", nargs="+", type=Path, default=[], help="measured series, for `bands`")
    given = parser.parse_args()
    for number, row in enumerate(MEASUREMENTS[given.measurement](given.method, given.file, given.samples)):
        print(f"| {' | '.join(row)} |", flush=True)
        if number == 0:
            print("|---" * len(row) + "|")


if __name__ == "__main__":
    main()
