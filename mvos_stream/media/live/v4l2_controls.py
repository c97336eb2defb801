"""Exposure, focus and white balance on Linux. A plate fits only while they stay as they were."""

import logging
from contextlib import suppress
from typing import NamedTuple

from linuxpy.video import device as linux
from linuxpy.video.device import ControlID

from mvos_stream.core.errors import InputError
from mvos_stream.media.live.driver import Setting, Settings

log = logging.getLogger(__name__)


class _Pair(NamedTuple):
    """A control, and the switch that makes it automatic."""

    value: int
    switch: int
    off: int = 0
    on: tuple[int, ...] = (1,)  # the first that the camera takes
    per_unit: int = 1  # the control's steps in a unit of our option


_PAIRS = {
    # The switch is a menu: 1 is manual, 3 aperture priority, 0 all automatic. The value counts 100 µs.
    "exposure": _Pair(ControlID.EXPOSURE_ABSOLUTE, ControlID.EXPOSURE_AUTO, 1, (3, 0), 10),
    "focus": _Pair(ControlID.FOCUS_ABSOLUTE, ControlID.FOCUS_AUTO),
    "white-balance": _Pair(ControlID.WHITE_BALANCE_TEMPERATURE, ControlID.AUTO_WHITE_BALANCE),
}


class Controls:
    def __init__(self, device: linux.Device, label: str) -> None:
        self._device, self._label = device, label
        self._known = {control.id: control for control in device.info.controls}

    def prepare(self, settings: Settings) -> bool:
        with suppress(OSError):  # where it exists, it lets the frame rate sink in dim light
            linux.set_control(self._device, ControlID.EXPOSURE_AUTO_PRIORITY, 0)
        for name, setting in settings.items():
            if setting == "auto":
                self._automate(_PAIRS[name])
            elif setting != "lock":
                self._set(name, setting)
        return any(self._is_automatic(_PAIRS[name]) for name in settings if settings[name] == "lock")

    def lock(self, settings: Settings) -> Settings:
        held: dict[str, Setting] = {}
        for name in (name for name in settings if settings[name] == "lock"):
            try:
                held[name] = self._hold(_PAIRS[name])
            except OSError as error:
                is_there = _PAIRS[name].switch in self._known or _PAIRS[name].value in self._known
                reason = error.strerror if is_there else "the camera has no such control"
                log.warning("%s: could not lock %s: %s", self._label, name, reason)
                held[name] = "auto"
            else:
                value = "" if held[name] == "lock" else f" at --{name} {held[name]:g}"
                log.info("%s: locked %s%s", self._label, name, value)
        return {**settings, **held}

    def _is_automatic(self, pair: _Pair) -> bool:
        return pair.switch in self._known and linux.get_control(self._device, pair.switch) != pair.off

    def _automate(self, pair: _Pair) -> None:
        for on in pair.on:
            with suppress(OSError):
                linux.set_control(self._device, pair.switch, on)
                return

    def _hold(self, pair: _Pair) -> Setting:
        if pair.value not in self._known:
            linux.set_control(self._device, pair.switch, pair.off)
            return "lock"
        # Read first: once it is manual, a camera may go back to its last manual value.
        control = self._known[pair.value]
        value: int = min(max(linux.get_control(self._device, pair.value), control.minimum), control.maximum)
        self._write(pair, value)
        return value / pair.per_unit

    def _set(self, name: str, value: float) -> None:
        pair = _PAIRS[name]
        if not (control := self._known.get(pair.value)):
            raise InputError(f"{self._label}: the camera has no control for --{name}")
        low, high = control.minimum / pair.per_unit, control.maximum / pair.per_unit
        if not low <= value <= high:
            raise InputError(f"{self._label}: --{name} must be from {low:g} to {high:g}, not {value:g}")
        try:
            self._write(pair, round(value * pair.per_unit))
        except OSError as error:
            raise OSError(error.errno, f"could not set --{name}: {error.strerror}") from None

    def _write(self, pair: _Pair, value: int) -> None:
        if self._is_automatic(pair):
            linux.set_control(self._device, pair.switch, pair.off)
        linux.set_control(self._device, pair.value, value)
