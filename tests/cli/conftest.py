import json

import pytest

from pgmstudio.__main__ import main


class Command:
    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, *arguments, status=0):
        try:
            ended = main(list(map(str, arguments)))
        except SystemExit as exit:
            ended = exit.code
        printed = self._capsys.readouterr()
        assert ended == status, printed.err
        return printed

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").out)

    def error(self, *arguments):
        printed = self(*arguments, status=2)
        assert not printed.out and printed.err.count("\n") == 1
        return printed.err


@pytest.fixture
def command(capsys):
    return Command(capsys)
