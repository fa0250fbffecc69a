"""Starts the command. It is installed as dcfsim_launcher, so that it runs before the package is imported."""

import sys


def launch() -> None:
    # The package imports Gymnasium if it finds it, which would double the start. Only a user's file needs it.
    if not any(".py" in word for word in sys.argv[1:]):
        sys.modules["gymnasium"] = None  # type: ignore[assignment]
    from dcfsim.cli.main import main

    main()
