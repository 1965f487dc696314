"""Goes once its callers use `open_encoder`."""

from slu_port.models.neural.encoder import Encoder, open_encoder


class Embedder(Encoder):
    def __init__(self, encoder: str, *, layer: int | None = None) -> None:
        super().__init__(open_encoder(encoder).files, encoder)
