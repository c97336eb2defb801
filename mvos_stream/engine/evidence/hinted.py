import numpy as np
from mvos_stream.engine.hints.hint import DOUBTED, SURE
YIELD, SAME, REPLACED, NEG = 0.5, 0.7, 0.7, 1.0
def add_hint(said, is_carried, known, changed, evidence):
    odds, stirred, vouched = evidence
    if is_carried:
        trust = 1 if known.trust is None else known.trust
        said *= np.where(said > 0, 1 - SAME * trust * ~changed.differs, NEG * (1 - REPLACED * trust * changed.replaced))
    odds[:] = odds * (1 - YIELD / SURE * abs(said)) + said
    if not is_carried:
        stirred &= said > -DOUBTED
    vouched[:] = (vouched & (said > -DOUBTED)) | (said > DOUBTED)
