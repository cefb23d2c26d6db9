"""Segment images whose boundaries are faint, broken or made of texture.

The public names load on first use, so that napari's plugin discovery and `curvseg --help` stay quick.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
