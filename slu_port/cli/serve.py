"""`slu-port serve`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def serve(
    models: Annotated[list[Path], typer.Argument(help="Saved folders, one for each language.")],
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    translator: Annotated[
        str | None, typer.Option(metavar="SPEC", help="For a model that translates its input.")
    ] = None,
    recognizer: Annotated[
        str, typer.Option(metavar="SPEC", help="For audio, as in speech parse.")
    ] = "whisper",
    lm: Annotated[
        Path | None, typer.Option(metavar="F.arpa", help="For audio. Default: the model's own.")
    ] = None,
) -> None:
    """Serve models over HTTP, with a page to try them."""
    from slu_port.core.extras import require

    if lm and len(models) > 1:
        raise typer.BadParameter("it is of one language; serve one model", param_hint="--lm")
    require("fastapi", "uvicorn", purpose="serving", extra="serve")
    from slu_port.server import running, services

    loaded = [
        services.load_service(folder, translator=translator, recognizer=recognizer, lm=lm)
        for folder in models
    ]
    running.serve(loaded, host=host, port=port)
