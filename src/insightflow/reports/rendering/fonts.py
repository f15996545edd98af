"""The fonts of the PDF and the charts. They are installed as packages, since a server may have none."""

from importlib.resources import files
from pathlib import Path

import matplotlib

# In fallback order. DejaVu covers Latin, Greek, Cyrillic, Arabic and Hebrew.
FONT_FILES = {
    "DejaVu Sans": Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"),
    "Noto Sans CJK JP": Path(str(files("noto_cjk_sans_jp_regular")), "NotoSansCJKjp-Regular.otf"),
    "Noto Sans Devanagari": Path(
        str(files("fontpkg_noto_sans_devanagari")), "files/NotoSansDevanagari[wdth,wght].ttf"
    ),
    "Noto Sans Thai": Path(str(files("fontpkg_noto_sans_thai")), "files/NotoSansThai[wdth,wght].ttf"),
}
