"""The engine's options, the same for every command and for `Segmenter`."""

from dataclasses import dataclass
from numbers import Real

from mvos_stream.core.errors import InputError

METHODS = ("default", "paper")
STARTS = ("any", "empty")
SUPERPIXELS = ("builtin", "fast-slic")
PRIORS = ("none", "sam")
MAX_WINDOW = 10
MAX_GROW_PX = 1000


@dataclass(frozen=True)
class Options:
    method: str = "default"  # "paper" runs Djelouah et al. as written
    window: int = 5  # instants in the cut
    lookahead: int = 0  # how many of them follow the one that is emitted
    start: str = "any"  # "empty": the first frames show the empty stage, and serve as the plate
    volume: tuple[float, ...] | None = None  # a box in the world: lowest x, y, z, then highest x, y, z
    grow: int = 0  # masks are dilated by a disc of this radius, in frame pixels
    soft: bool = False  # masks are alpha mattes
    superpixels: str = "builtin"  # "fast-slic" needs the extra of that name
    prior: str = "none"  # and so does "sam"
    prior_model: str = "facebook/sam2.1-hiera-tiny"  # its name on Hugging Face, or a folder

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"method must be {' or '.join(METHODS)}, not {self.method!r}")
        if self.start not in STARTS:
            raise InputError(f"start must be {' or '.join(STARTS)}, not {self.start!r}")
        if self.superpixels not in SUPERPIXELS:
            raise InputError(f"superpixels must be {' or '.join(SUPERPIXELS)}, not {self.superpixels!r}")
        if self.prior not in PRIORS:
            raise InputError(f"prior must be {' or '.join(PRIORS)}, not {self.prior!r}")
        if self.prior == "none" and self.prior_model != Options.prior_model:
            raise InputError("a prior's model is named, but no prior: add --prior sam")
        if self.prior != "none" and self.method == "paper":
            raise InputError("the paper's method takes no prior: leave out one of the two")
        if self.window not in range(1, MAX_WINDOW + 1):
            raise InputError(f"window must be from 1 to {MAX_WINDOW} instants, not {self.window!r}")
        if self.lookahead not in range(self.window):
            raise InputError(
                f"lookahead must be from 0 to {self.window - 1}, below the window, not {self.lookahead!r}"
            )
        if not isinstance(self.grow, Real) or self.grow not in range(MAX_GROW_PX + 1):
            raise InputError(f"grow must be whole pixels from 0 to {MAX_GROW_PX}, not {self.grow!r}")
        object.__setattr__(self, "grow", int(self.grow))
        if self.soft not in (False, True):
            raise InputError(f"soft must be True or False, not {self.soft!r}")
        if self.volume is not None:
            from mvos_stream.core.box import read_box  # it loads numpy, which would slow down --help

            object.__setattr__(self, "volume", read_box(self.volume))
