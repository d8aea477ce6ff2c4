"""Runs the command line for `python -m desktop_app`."""

from desktop_app.cli.main import main

raise SystemExit(main())
