"""The `translators` command."""

import typer

from slu_port.cli.options import AsJson, Source, Target
from slu_port.cli.output import print_json, print_table

app = typer.Typer()


@app.command()
def translators(source: Source, target: Target, as_json: AsJson = False) -> None:
    """List what can translate a pair now, and what installing would add."""
    from slu_port.core.extras import extra_remedy
    from slu_port.translators.offers import NEEDS_HF_EXTRA, list_translators

    offers = list_translators(source, target)
    if as_json:
        for offer in offers:
            print_json(offer)
        return
    print_table(
        ["translator", "status", "runs", "licence"],
        [(o.spec, o.status, "on a server" if o.online else "here", o.licence) for o in offers],
    )
    best = offers[0]
    if best.needs and not best.online:
        pair = f"--from {source} --to {target}"
        print(f"Nothing offline is installed for this pair. This would work, and {best.status}:")
        print(f"  slu-port port TRAIN {pair} --translator {best.spec} --out DIR")
    if any(offer.needs == NEEDS_HF_EXTRA for offer in offers):
        print(f"For neural models, {extra_remedy('hf')}")
