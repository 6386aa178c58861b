"""`reintegra demo`."""

from itertools import count
from pathlib import Path

from reintegra.cli.console import AsJson, print_json
from reintegra.cli.letters import print_readings


def demo(as_json: AsJson = False) -> None:
    """Restore a bundled painting, read a bundled fragment and complete a letter, in a new folder here."""
    from reintegra.samples import run_demo

    folders = (Path("reintegra-demo" + (f"-{number}" if number > 1 else "")) for number in count(1))
    sheets, completion = run_demo(next(folder for folder in folders if not folder.exists()))
    if as_json:
        print_json({"files": sheets, "letter": completion.record})
        return
    print(f"The painting, before and after: {sheets['painting']}")
    print(f"The fragment, read and completed: {sheets['fragment']}")
    print(f"The broken letter's completions: {sheets['letter']}\n")
    print_readings(completion)
