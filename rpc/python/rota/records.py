"""The controller's answers, as frozen dataclasses that are made from its schemas.

records.pyi lists them.
"""

from rota._shapes import SHAPES

globals().update(SHAPES.classes)
__all__ = sorted(SHAPES.classes)
