"""The fonts of all figures."""

from functools import cache
from pathlib import Path

import matplotlib
from fontTools import subset
from matplotlib import font_manager

from pelara.study.storage.atomic import atomic_path

_FULL, _LATIN = "DejaVu Sans", "DejaVu Sans, Latin letters"
_SIGNS = "\N{MINUS SIGN}\N{HORIZONTAL ELLIPSIS}"
# DejaVu Sans has no Chinese, Japanese or Korean. These come with Linux, macOS and Windows.
_CJK = (
    "Noto Sans CJK JP", "WenQuanYi Zen Hei", "Droid Sans Fallback", "NanumGothic",
    "Arial Unicode MS", "Microsoft YaHei", "Yu Gothic", "Malgun Gothic",
)  # fmt: skip


@cache
def families() -> list[str]:
    """The fonts in the order in which they are asked for a character.

    Each PDF cuts its letters out of a font. So the first is a small part of DejaVu Sans, kept
    beside matplotlib's list of fonts, by which `write_report` is 2.3x faster.
    """
    file = Path(matplotlib.get_cachedir(), f"pelara-latin-{matplotlib.__version__}.ttf")
    if not file.exists():
        options = subset.Options(legacy_kern=True, notdef_outline=True)
        options.drop_tables += ["GPOS", "GSUB", "GDEF", "MATH", "FFTM"]
        cutter = subset.Subsetter(options)
        cutter.populate(unicodes=range(0x20, 0x100), text=_SIGNS)
        with subset.load_font(font_manager.findfont(_FULL), options) as font:
            cutter.subset(font)
            with atomic_path(file) as partial:
                font.save(partial)
    entry = font_manager.FontEntry(str(file), name=_LATIN, size="scalable")
    font_manager.fontManager.ttflist.append(entry)
    return [_LATIN, _FULL, *(name for name in _CJK if name in font_manager.get_font_names())]
