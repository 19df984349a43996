from typer.testing import CliRunner

from cli.app import app


def microjoule(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
