from io import BytesIO

import pytest
from PIL import Image

from insightflow.documents import page_images
from insightflow.documents.page_images import render_page
from insightflow.errors import Conflict, NotFound, TooLarge


@pytest.fixture
def tiff_path(tmp_path):
    path = tmp_path / "scan"
    Image.new("1", (40, 20)).save(path, "TIFF", save_all=True, append_images=[Image.new("1", (30, 60))])
    return path


def test_each_tiff_page_is_rendered(tiff_path):
    assert Image.open(BytesIO(render_page(tiff_path, 2))).size == (30, 60)
    with pytest.raises(NotFound):
        render_page(tiff_path, 3)


def test_oversized_image_is_not_decoded(tiff_path, monkeypatch):
    monkeypatch.setattr(page_images, "MAX_PIXELS", 100)
    with pytest.raises(TooLarge):
        render_page(tiff_path, 1)


def test_other_file_types_are_rejected(tmp_path):
    (path := tmp_path / "page").write_text("<p>Text</p>")
    with pytest.raises(Conflict):
        render_page(path, 1)
