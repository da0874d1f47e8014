"""A fast, parallel, cached solver for the game "Can I Win" (LeetCode 464).

solver.py has the path that every question takes. __init__.pyi lists the public names. Each is
imported on first use, so that a short command loads only what it needs.
"""

import lazy_loader

__version__ = "1.2.0"

__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [*_names, "__version__"]
