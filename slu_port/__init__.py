"""Port an intent and concept model to a language that has no annotated data.

The public names are listed in `__init__.pyi`. Each is imported on first use, to start fast.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
