"""How often a verdict is wrong, over seeded simulations whose truth is known.

python -m benchmarks.verdicts [TRIALS]
"""

import sys

from tests.analysis.simulation import TARGETS, rates


def main() -> None:
    trials = int(sys.argv[1]) if sys.argv[1:] else 1000
    for name, rate in rates(trials).items():
        relation, target = TARGETS[name]
        print(f"{name:52} {100 * rate:5.1f} %  ({relation} {100 * target:.0f} %)")


if __name__ == "__main__":
    main()
