"""Compares predicted and measured times, as a Markdown table and as a plot."""
from collections.abc import Iterable, Mapping, Sequence
from itertools import permutations
from pathlib import Path
from statistics import mean, median
from textwrap import shorten
from typing import NamedTuple

import plots
from calibration.measurements import PIPES, Measurement

ROLES = {False: ("open to fitting", "C0"), True: ("held out", "C1")}
MIN_RANKED_RATIO = 1.1


class Prediction(NamedTuple):
    row: Measurement
    us: float
    pipe_us: Mapping[str, float]
    left_out_us: float | None = None  # from a fit that did not see the row's sample

    @property
    def left_out_error(self) -> float | None:
        return None if self.left_out_us is None else self.left_out_us / self.row.us - 1

    @property
    def error(self) -> float:
        return self.us / self.row.us - 1

    @property
    def chip(self) -> str:
        return Path(self.row.chip).stem


def _format_row(*cells: object) -> str:
    return "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |"


def _format_markdown(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join([_format_row(*heading), "|---" * len(heading) + "|", *(_format_row(*row) for row in rows)])


def _format_rows(predictions: Sequence[Prediction]) -> str:
    def format_last_cell(prediction: Prediction) -> str:
        if prediction.left_out_error is not None:
            return f"{prediction.left_out_error:+.1%}"
        return "yes" if prediction.row.held_out else ""

    last_title = "Held out" if predictions[0].left_out_us is None else "Left out"
    return _format_markdown(["Row", "Chip", "Kernel", "Measured, us", "Model, us", "Error", last_title], (
        (prediction.row.number, prediction.chip, f"`{prediction.row.kernel}`", f"{prediction.row.us:.2f}",
         f"{prediction.us:.2f}", f"{prediction.error:+.1%}", format_last_cell(prediction))
        for prediction in predictions))


def _format_groups(predictions: Sequence[Prediction]) -> str:
    groups = {"all": list(predictions)}
    has_roles = any(prediction.row.held_out for prediction in predictions)
    for prediction in predictions:
        for label in (prediction.row.kind, has_roles and ROLES[prediction.row.held_out][0]):
            if label:
                groups.setdefault(label, []).append(prediction)

    def summarize_errors(errors: Iterable[float | None]) -> list[str]:
        sizes = [abs(error) for error in errors if error is not None]
        return [f"{mean(sizes):.1%}", f"{max(sizes):.1%}"] if sizes else []

    left_out_titles = [] if predictions[0].left_out_us is None else ["Mean, left out", "Worst, left out"]
    return _format_markdown(["Rows", "Count", "Mean error", "Worst", *left_out_titles], (
        (label, len(group), *summarize_errors(prediction.error for prediction in group),
         *summarize_errors(prediction.left_out_error for prediction in group)) for label, group in groups.items()))


def _format_pipes(predictions: Sequence[Prediction]) -> str:
    rows = []
    for pipe in PIPES:
        errors = {prediction.row.number: prediction.pipe_us.get(pipe, 0) / prediction.row.pipe_us[pipe] - 1
                  for prediction in predictions if pipe in prediction.row.pipe_us}
        if errors:
            sizes = [abs(error) for error in errors.values()]
            worst_row = list(errors)[sizes.index(max(sizes))]
            rows.append((pipe, len(sizes), f"{mean(sizes):.1%}", f"{median(sizes):.1%}",
                         f"{errors[worst_row]:+.1%}, row {worst_row}"))
    return _format_markdown(["Pipe", "Count", "Mean error", "Median", "Worst"], rows) if rows else ""


def _format_ranking(predictions: Sequence[Prediction]) -> str:
    pairs = [(slow, fast) for slow, fast in permutations(predictions, 2)
             if (slow.row.chip, slow.row.sample) == (fast.row.chip, fast.row.sample)
             and slow.row.us > MIN_RANKED_RATIO * fast.row.us]
    misranked = [f"{slow.row.number} and {fast.row.number}" for slow, fast in pairs if slow.us <= fast.us]
    if not pairs:
        return ""
    return (f"Of {len(pairs)} pairs in one sample that differ by over {MIN_RANKED_RATIO - 1:.0%}, the model ranks "
            f"{1 - len(misranked) / len(pairs):.1%} correctly."
            + (f" It misranks rows {'; '.join(misranked)}." if misranked else ""))


def format_report(predictions: Sequence[Prediction]) -> str:
    sections = (format_section(predictions)
                for format_section in (_format_rows, _format_groups, _format_pipes, _format_ranking))
    return "\n\n".join(filter(None, sections))


def draw_comparison(predictions: Sequence[Prediction], path: Path) -> None:
    figure = plots.create_figure(11, max(4, 1 + 0.17 * len(predictions)))
    times, errors = figure.subplots(ncols=2)
    handles, labels = [], []
    for held_out, (label, color) in ROLES.items():
        if group := {index: prediction
                     for index, prediction in enumerate(predictions) if prediction.row.held_out == held_out}:
            handles += times.loglog([prediction.row.us for prediction in group.values()],
                                    [prediction.us for prediction in group.values()],
                                    "s" if held_out else "o", color=color, fillstyle="none")
            errors.barh(list(group), [100 * prediction.error for prediction in group.values()], color=color)
            labels.append(label)
    if predictions[0].left_out_us is not None:
        handles += errors.plot([100 * (prediction.left_out_error or 0) for prediction in predictions],
                               range(len(predictions)), "x", color="C3", markersize=4)
        labels.append("with its sample left out")
    limits = [min(min(prediction.us, prediction.row.us) for prediction in predictions),
              max(max(prediction.us, prediction.row.us) for prediction in predictions)]
    times.plot(limits, limits, color="grey", linewidth=0.5)
    times.set(xlabel="measured (us)", ylabel="model (us)", aspect="equal", anchor="N")
    plots.add_legend(times, handles, labels)
    names = [shorten(f"{prediction.row.number} {prediction.chip} {prediction.row.kernel}", 58, placeholder=" ...")
             for prediction in predictions]
    errors.set_yticks(range(len(names)), names, fontsize="x-small", parse_math=False)
    errors.set(xlabel="model's time against measured (%)", ylim=(len(names) - 0.5, -0.5))
    errors.axvline(0, color="grey", linewidth=0.5)
    for axes in (times, errors):
        axes.grid(alpha=0.3)
    figure.savefig(path)
