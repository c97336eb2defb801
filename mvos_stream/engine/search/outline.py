"""The pixel cut of an instant that was searched."""

from mvos_stream.engine.patch import Patch
from mvos_stream.engine.refine import Refinement, refine
from mvos_stream.engine.sheet import Sheet

REFINEMENT = Refinement(band_px=4, smooth=4.0, contrast=4.0, coarse=0.5, bias=0.0, local=0.5)


def outline(sheet: Sheet) -> Patch:
    return refine(sheet, sheet.subject, REFINEMENT)
