"""Renders figures as PNG and PDF, quickly and in few bytes."""

import atexit
import contextlib
import functools
import io
import shutil
import tempfile
from pathlib import Path
from typing import Any

import matplotlib
from fontTools import subset
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from regretlab.experiments.reporting.canvas import DPI
from regretlab.experiments.reporting.charts import Chart

_FAMILY = "regretlab"
_LETTERS = "".join(map(chr, range(32, 127))) + "αησξΣ−±…"


def rendered(chart: Chart) -> tuple[Any, bytes, bytes]:
    """Draw the chart, and return the figure with its PNG and PDF bytes."""
    png, pdf = io.BytesIO(), io.BytesIO()
    with _settings():
        figure = chart.draw()
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        figure.set_dpi(DPI)
        pixels, size = FigureCanvasAgg(figure).print_to_buffer()
    image = _with_palette(Image.frombuffer("RGBA", size, pixels))
    image.save(png, "png", dpi=(DPI, DPI), compress_level=4)
    return figure, png.getvalue(), pdf.getvalue()


def _with_palette(image: Image.Image) -> Image.Image:
    """Quantise the image, which cuts the file to a third. Near-white is set back to white."""
    reduced = image.convert("RGB").quantize(method=Image.Quantize.FASTOCTREE)
    reduced.putpalette([255 if value > 252 else value for value in reduced.getpalette() or ()])
    return reduced


def _settings() -> contextlib.AbstractContextManager[None]:
    families = [_small_font(), *matplotlib.rcParams["font.family"]]
    # Publishers refuse the Type 3 fonts that matplotlib embeds by default.
    return matplotlib.rc_context(
        {"pdf.fonttype": 42, "savefig.bbox": "standard", "font.family": families}
    )


@functools.cache
def _small_font() -> str:
    """Register a subset of DejaVu Sans and return its name. Other letters use the whole font.

    Each PDF embeds its own subset, and cutting that from the whole font takes longer than drawing.
    """
    options = subset.Options(hinting=False, notdef_outline=True)
    options.drop_tables += ["FFTM", "GDEF", "GPOS", "GSUB", "MATH"]
    whole = Path(font_manager.findfont("DejaVu Sans")).read_bytes()
    font = subset.load_font(io.BytesIO(whole), options)
    subsetter = subset.Subsetter(options)
    subsetter.populate(text=_LETTERS)
    subsetter.subset(font)
    file = Path(tempfile.mkdtemp(prefix="regretlab-font-")) / "small.ttf"
    atexit.register(shutil.rmtree, file.parent, ignore_errors=True)
    with file.open("wb") as sink:  # given a path, older fontTools ask the source for its name
        font.save(sink)
    font_manager.fontManager.ttflist.append(
        font_manager.FontEntry(fname=str(file), name=_FAMILY, weight=400, size="scalable")
    )
    return _FAMILY
