"""`python -m lanewise`, the same as the `lanewise` command."""

from lanewise.cli.app import app

app(prog_name="lanewise")
