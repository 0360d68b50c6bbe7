"""The command line: flags in, one study called, a summary out. Heavy imports wait for a command."""


def main() -> None:
    import gc

    gc.set_threshold(100_000)  # imports make many objects and no garbage
    from evenhand.cli.commands import app

    app(prog_name="evenhand")
