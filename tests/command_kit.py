"""`mvos` in this process, which spares the seconds that a new one takes to load the engine."""

from click.testing import CliRunner

from mvos_stream.cli.main import main


def invoke(command, *arguments, status=None):
    """click's result. If `status` is given, the command must exit with it."""
    done = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert status in (None, done.exit_code), done.output
    return done


def mvos(*arguments, status=None):
    return invoke(main, *arguments, status=status)


def tables(benchmark, *arguments):
    """What a benchmark prints: for each table its rows, each by column."""
    found = []
    for block in invoke(benchmark, *arguments, status=0).stdout.split("\n\n"):
        if lines := [line[2:-2].split(" | ") for line in block.splitlines() if line.startswith("|")]:
            found.append([dict(zip(lines[0], row, strict=True)) for row in lines[2:]])
    return found
