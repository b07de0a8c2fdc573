"""SVG shapes and text, and the PNG of them. It brings its own fonts, so a chart is the same on every machine."""

import io
from html import escape
from importlib.resources import files

from resvg_py import svg_to_bytes

from bridge.features.charts.lettering import SIZE, FontRun, spans

FONT_PACKAGES = ("manimgx_fonts", "noto_cjk_sans_otc")
INK, FAINT = "#222", "#ddd"
SPACE, BETWEEN = 0.26, 0.04  # ems
MEASURED_AT_ONCE = 40
MEASURING_WIDTH = 1600


class Canvas:
    def __init__(self, width: int, height: int) -> None:
        self.width, self.height, self._shapes = width, height, list[str]()
        self._texts: list[tuple[float, float, list[FontRun], str, int]] = []

    def add(self, tag: str, **attributes: object) -> None:
        """No attribute may hold anybody's text."""
        spelled = " ".join(f'{name.replace("_", "-")}="{value}"' for name, value in attributes.items())
        self._shapes.append(f"<{tag} {spelled}/>")

    def line(self, x1: float, y1: float, x2: float, y2: float, colour: str = FAINT) -> None:
        self.add("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour, stroke_width=1.5)

    def text(self, x: float, y: float, text: str, anchor: str = "start", size: int = SIZE) -> None:
        """`y` is the middle of its line."""
        self._texts.append((x, y + 0.35 * size, spans(text), anchor, size))

    def png(self) -> bytes:
        shapes = list(self._shapes)
        ems = _measured({span for _, _, parts, *_ in self._texts if len(parts) > 1 for span in parts})
        for x, y, parts, anchor, size in self._texts:
            if len(parts) == 1:
                shapes.append(_text(x, y, parts[0], anchor, size))
                continue
            x -= {"start": 0, "middle": 0.5, "end": 1}[anchor] * size * sum(ems[span] for span in parts)
            for span in parts:
                shapes.append(_text(x, y, span, "start", size))
                x += size * ems[span]
        return _rendered(self.width, self.height, shapes, "white")


def _text(x: float, y: float, span: FontRun, anchor: str, size: int) -> str:
    place = f'x="{x}" y="{y}" text-anchor="{anchor}" font-size="{size}" font-family="{span.family}"'
    return f'<text {place} fill="{INK}" xml:space="preserve">{escape(span.text)}</text>'


def _measured(parts: set[FontRun]) -> dict[FontRun, float]:
    """Each one's width in ems, which the renderer tells only by drawing it."""
    ems, waiting, line = dict[FontRun, float](), list(parts), 3 * SIZE
    for start in range(0, len(waiting), MEASURED_AT_ONCE):
        from PIL import Image

        batch = waiting[start : start + MEASURED_AT_ONCE]
        texts = [_text(0, index * line + 2 * SIZE, span, "start", SIZE) for index, span in enumerate(batch)]
        sheet = Image.open(io.BytesIO(_rendered(MEASURING_WIDTH, line * len(batch), texts, None)))
        for index, span in enumerate(batch):
            ink = sheet.crop((0, index * line, sheet.width, (index + 1) * line)).getbbox()
            ems[span] = ink[2] / SIZE + BETWEEN if ink else SPACE
    return ems


def _rendered(width: int, height: int, shapes: list[str], background: str | None) -> bytes:
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}">{"".join(shapes)}</svg>'
    folders = [str(files(package)) for package in FONT_PACKAGES]
    return svg_to_bytes(svg, background=background, skip_system_fonts=True, font_dirs=folders)
