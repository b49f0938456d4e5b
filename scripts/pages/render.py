"""Renders figures and templates into a deterministic page, with user-supplied text escaped."""
import io
import math
import re
import warnings
from pathlib import Path
from typing import Any

import jinja2
import matplotlib  # type: ignore[import]
from markupsafe import Markup

from pages import formatting

TEXT_COLOR, GREY, LIGHT_GREY, BLUE, ORANGE, RED = "#1c2733", "#5b6775", "#d5dbe3", "#2b6cb0", "#dd7a1f", "#c53030"
PALETTE = [BLUE, ORANGE, "#2f9469", "#8659b5", "#1a9fb5", "#b5527e", "#8a7a24", GREY]
HEAT_COLORMAP = "YlGnBu"
LOAD_COLORMAP = matplotlib.colors.LinearSegmentedColormap.from_list(
    "load", [(0, "#e9edf2"), (0.2, "#9cc3e6"), (0.45, BLUE), (0.65, "#8659b5"), (0.85, RED), (1, "#7a1212")])
FULL_WIDTH_INCHES = 11
HALF_WIDTH_INCHES = FULL_WIDTH_INCHES / 2

matplotlib.rcdefaults()  # ignore the user's matplotlibrc
matplotlib.rcParams.update({
    "text.parse_math": False,  # "$" is literal
    "svg.fonttype": "none",  # the browser renders the text, so it is searchable and supports any script
    "svg.hashsalt": "npuwave",
    "font.size": 9,
    "text.color": TEXT_COLOR, "axes.labelcolor": GREY, "xtick.color": GREY, "ytick.color": GREY,
    "axes.edgecolor": LIGHT_GREY,
    "axes.spines.top": False, "axes.spines.right": False, "axes.axisbelow": True,
    "axes.titlelocation": "left", "axes.titlesize": "medium",
    "axes.formatter.useoffset": False, "axes.formatter.limits": (-5, 9),
    "axes.prop_cycle": matplotlib.cycler(color=PALETTE),
    "xtick.major.size": 0, "ytick.major.size": 0, "lines.markersize": 5, "legend.frameon": False,
})
warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser has more fonts


def render_svg(figure: Any) -> Markup:
    """Returns `figure` as inline SVG, without group ids, which would collide between figures."""
    file = io.StringIO()
    figure.savefig(file, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    svg = file.getvalue()
    return Markup(re.sub('<g id="[^"]*"', "<g", svg[svg.index("<svg"):]))


def compute_log_ticks(low: float, high: float, unit: str = "") -> dict[float, str]:
    ticks = [step * 10.0 ** power for power in range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
             for step in ((1, 2, 5) if high < 300 * low else (1,))]
    return {tick: formatting.format_quantity(tick, unit) for tick in ticks if low <= tick <= high}


def get_load_color(share: float) -> str:
    return str(matplotlib.colors.to_hex(LOAD_COLORMAP(float(share))))


def render_template(template: str, **values: Any) -> str:
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True,
                                     undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update({function.__name__: function for function in (
        formatting.format_quantity, formatting.format_number, formatting.format_percent, formatting.format_count,
        formatting.infer_unit, formatting.get_file_name, get_load_color)})
    return formatting.replace_unprintable(environment.get_template(template).render(values))
