"""Runs a command in this process. Its errors are raised, so that a test can see their kind."""

from typer.testing import CliRunner

from cli.app import app


def run(*arguments):
    return CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False)
