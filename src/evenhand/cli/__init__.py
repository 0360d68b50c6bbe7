"""The command line: flags in, one study called, a summary out. Heavy imports wait for a command."""


def main() -> None:
    from evenhand.cli.commands import app

    app(prog_name="evenhand")
