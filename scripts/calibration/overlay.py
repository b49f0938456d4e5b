"""The netlist that a fit writes."""
import os
from pathlib import Path

from calibration.measurements import Point, is_file_path
from npuwave import Error


def _quote_lua_string(text: str) -> str:
    return '"' + "".join(chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03}"
                         for byte in os.fsencode(text)) + '"'


def get_module_name(chip: str, overlay: Path) -> str:
    """Returns the module name with which a netlist at `overlay` can `require` `chip`."""
    directory = overlay.resolve().parent
    path = Path(chip).resolve() if is_file_path(chip) else directory / f"{chip}.lua"
    if overlay.suffix != ".lua":
        raise Error(f"{overlay}: the overlay file name must end in .lua")
    if path == overlay.resolve():
        raise Error(f"{overlay}: the overlay path must differ from that of the chip that it loads")
    if not path.is_relative_to(directory) or "." in str(path.relative_to(directory).with_suffix("")):
        raise Error(f"{overlay}: {chip} must be in the overlay's directory, with only one dot in its file name")
    return ".".join(path.relative_to(directory).with_suffix("").parts)


def format_overlay(module: str, point: Point, source: str) -> str:
    def format_settings(chip_level: bool) -> list[str]:
        return [f"set({_quote_lua_string(name.removeprefix('chip.'))}, fitted({_quote_lua_string(value)}, SOURCE))"
                for name, value in point.items() if name.startswith("chip.") == chip_level]

    return "\n".join(["-- A chip with values that scripts/calibrate fitted.",
                      f"local SOURCE = {_quote_lua_string(source)}", "",
                      *format_settings(chip_level=True), f"require {_quote_lua_string(module)}",
                      *format_settings(chip_level=False), ""])
