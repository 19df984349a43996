"""Starts Microjoule."""

import gc


def main() -> None:
    # Loading makes many objects and no garbage. Searching them took a fifth of a short command.
    gc.set_threshold(50_000)
    # Imported here because every spawned child imports this file again.
    from cli.app import run

    try:
        run()
    finally:
        gc.freeze()  # Python would search them all once more as it exits.


if __name__ == "__main__":
    main()
