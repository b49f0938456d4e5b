"""Lays out the parts of a chip by their names. loads.html draws them."""
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from pages import Json

RADII = {"cw_out": 36, "ccw_out": 26}  # of a ring's two directions, in a square of 100
STOP_RADIUS = 31

Coordinates = tuple[float, float]


class Mark(NamedTuple):
    """An arc from `start` to `end`, or a ring stop at `start`."""
    load: Json
    start: Coordinates
    end: Coordinates
    radius: float


class Ring(NamedTuple):
    name: str
    arcs: list[Mark]
    stops: list[Mark]


def _compute_coordinates(revolutions: float, radius: float) -> Coordinates:
    """`revolutions` is measured clockwise from the upper left."""
    angle = 2 * math.pi * (revolutions - 1 / 8)
    return round(radius * math.sin(angle), 1), round(-radius * math.cos(angle), 1)


def _find_max_load(loads: Sequence[Json]) -> Json:
    return max(loads, key=lambda load: float(load["share"]))


def _lay_out_ring(name: str, stops: Sequence[Sequence[Json]]) -> Ring:
    """Each stop shows the load of its most utilized exit port."""
    ring, stop_count = Ring(name, [], []), len(stops)
    for index, outputs in enumerate(stops):
        for load in outputs:
            if radius := RADII.get(load["part"]):
                first = index if load["part"] == "cw_out" else index - 1
                ring.arcs.append(Mark(load, _compute_coordinates(first / stop_count, radius),
                                      _compute_coordinates((first + 1) / stop_count, radius), radius))
        exits = [load for load in outputs if load["part"] not in RADII] or [{**outputs[0], "part": "", "share": 0}]
        center = _compute_coordinates(index / stop_count, STOP_RADIUS)
        ring.stops.append(Mark(_find_max_load(exits), center, center, min(10, 70 / stop_count)))
    return ring


def lay_out_rings(loads: Sequence[Json]) -> dict[str, list[Ring]]:
    """Returns the rings by parent scope. A ring consists of the linked stops of one scope, in netlist order."""
    stops: dict[str, dict[str, list[Json]]] = defaultdict(lambda: defaultdict(list))
    for load in loads:
        if load["kind"] == "link":
            stops[load["module"].rpartition(".")[0]][load["module"]].append(load)
    rows = defaultdict(list)
    for scope, members in stops.items():
        linked = [outputs for outputs in members.values() if any(load["part"] in RADII for load in outputs)]
        if linked:
            row, _, name = scope.rpartition(".")
            rows[row].append(_lay_out_ring(name, linked))
    return rows


def find_module_loads(loads: Sequence[Json], resource: Json) -> list[Json]:
    """Returns the highest load of each module of `resource`."""
    modules = defaultdict(list)
    for load in loads:
        if (load["kind"], load["class"]) == (resource["kind"], resource["class"]):
            modules[load["module"]].append(load)
    return [_find_max_load(module_loads) for module_loads in modules.values()]
