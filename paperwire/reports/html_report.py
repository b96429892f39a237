"""The report that `eval --report` writes: one self-contained HTML file."""

import base64
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from classifier.tables import format_cell
from schemas.errors import PaperwireError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]  # safe for colour blindness
_PLOT_STYLE: dict[str, Any] = {
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e6eaef",
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "report",
}
_PAGE_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff;
       max-width: 68rem; margin: 2rem auto; padding: 0 1rem; }
h1 { margin-bottom: 0; } h2 { font-size: 1.1rem; margin: 0 0 .4rem; }
main { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(28rem, 100%), 1fr)); gap: 2rem; }
section { overflow-x: auto; } section.wide { grid-column: 1 / -1; }
img { width: 100%; } p { color: #4a5568; margin: .4rem 0 1.2rem; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .8rem; border-bottom: 1px solid #d8dee6; text-align: right; }
th:first-child, td:first-child { text-align: left; padding-left: 0; }
"""


class Report:
    """Tables and plots, in the order they are added. All text is escaped."""

    def __init__(self, title: str, summary: str) -> None:
        self.title, self.summary = title, summary
        self._sections: list[str] = []

    def add_table(
        self, title: str, header: Sequence[str], rows: Sequence[Sequence[object]], note: str = ""
    ) -> None:
        head = "".join(f'<th scope="col">{escape(name)}</th>' for name in header)
        body = "".join(
            f"<tr>{''.join(f'<td>{escape(format_cell(value))}</td>' for value in row)}</tr>" for row in rows
        )
        self._add_section(
            title, f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>", note, "wide"
        )

    @contextmanager
    def add_plot(self, title: str, x: str = "", y: str = "", note: str = "") -> Iterator[Axes]:
        """Yield axes labelled `x` and `y`. Artists that have a `label` appear in the legend."""
        from matplotlib import rc_context, rcsetup
        from matplotlib.figure import Figure

        style = _PLOT_STYLE | {"axes.prop_cycle": rcsetup.cycler(color=_COLOURS)}
        image = io.BytesIO()
        with rc_context(style):  # type: ignore[arg-type]
            figure = Figure((5.6, 4), layout="constrained")
            axes = figure.add_subplot(xlabel=x, ylabel=y)
            yield axes
            if axes.get_legend_handles_labels()[0]:
                axes.legend(frameon=False)
            figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
        source = "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
        self._add_section(title, f'<img alt="{escape(title)}" src="{source}">', note, "plot")

    def add_calibration_plot(
        self, curves: dict[str, tuple[np.ndarray, np.ndarray]], y: str = "Accuracy"
    ) -> None:
        """Plot the mean outcome against the mean probability, by decile, for each of `curves`."""
        note = "Each point is a tenth of the cases. The dashed line is perfect calibration."
        with self.add_plot("Calibration", "Predicted probability", y, note) as axes:
            for label, (probabilities, outcomes) in curves.items():
                groups = np.array_split(np.argsort(probabilities), min(10, len(outcomes)))
                predicted, observed = (
                    [values[group].mean() for group in groups] for values in (probabilities, outcomes)
                )
                axes.plot(predicted, observed, "o-", label=label)
            axes.axline((0, 0), slope=1, color="grey", linestyle="--", linewidth=1)

    def write(self, path: Path) -> None:
        title = escape(self.title)
        page = (
            '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"<title>{title}</title><style>{_PAGE_STYLE}</style></head><body><h1>{title}</h1>"
            f"<p>{escape(self.summary)}</p><main>\n{''.join(self._sections)}</main></body></html>\n"
        )
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(page, encoding="utf-8")
        except OSError as error:
            raise PaperwireError(f"Cannot write the report to {path}: {error.strerror}.") from None

    def _add_section(self, title: str, body: str, note: str, css_class: str) -> None:
        caption = f"<p>{escape(note)}</p>" if note else ""
        self._sections.append(
            f'<section class="{css_class}"><h2>{escape(title)}</h2>{body}{caption}</section>\n'
        )
