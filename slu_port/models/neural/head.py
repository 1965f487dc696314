from typing import NamedTuple

from slu_port.models.neural.arrays import Floats


class Head(NamedTuple):
    intent_weights: Floats
    tag_weights: Floats
    continuation: Floats
    affinity: Floats
    transitions: Floats
