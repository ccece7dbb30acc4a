"""What --help shows."""

import re

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from online_indexer.cli import _app


def commands(command, words=()):
    yield words, command
    for name, each in getattr(command, "commands", {}).items():
        yield from commands(each, (*words, *(["LOG"] if words == ("edit",) else []), name))


@pytest.fixture(scope="module")
def app():
    return _app("--help")


def test_every_value_has_a_name(app):
    for words, command in commands(get_command(app)):
        unnamed = [each.name for each in command.params if not (each.metavar or getattr(each, "is_flag", False))]
        assert not unnamed, words


def test_no_help_shows_a_python_type(app):
    for words, _ in commands(get_command(app)):
        shown = CliRunner().invoke(app, [*words, "--help"])
        assert shown.exit_code == 0
        assert not re.findall(r"<\w\S*>|\{[A-Z]\S*|\[\[", shown.output), words
