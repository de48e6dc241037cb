"""A run as one HTML page, which runs no script and loads nothing."""

from base64 import b64encode
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from harness.display import NO_TEX
from harness.errors import printable
from harness.reporting import summary, wording
from harness.reporting.json_report import provenance
from harness.reporting.outline import anchor, outline
from harness.reporting.overview import Overview
from harness.reporting.plots import Plot
from harness.reporting.result import Run, verdict_word
from harness.reporting.scale import Scale
lazy from harness.reporting.figures import draw


def render_html(run: Run) -> str:
    environment = _environment()
    environment.globals["paper"] = run.paper
    return environment.get_template("page.html").render(
        run=run, overview=Overview(run), sections=outline(run), provenance=provenance(run.results)
    )


def render_plot(plot: Plot) -> str:
    """One figure as the page has it, for a notebook."""
    macros: Any = _environment().get_template("claim.html").module
    return f'<div class="{NO_TEX}">{macros.figure(plot)}</div>'


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("harness.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        summary=summary,
        wording=wording,
        verdict_word=verdict_word,
        anchor=anchor,
        image=_image,
        Scale=Scale,
    )
    return environment


def _visible(value: object) -> object:
    """Spell out line breaks and control characters, which a browser would hide or obey."""
    return value if isinstance(value, Markup) else printable(str(value))


def _image(plot: Plot) -> dict[str, str]:
    """A data URI, or why there is none: one faulty plot must not cost the whole report."""
    try:
        svg = b64encode(draw(plot).encode()).decode()
    except ValueError as error:
        return {"problem": str(error)}
    return {"uri": Markup("data:image/svg+xml;base64,") + svg}
