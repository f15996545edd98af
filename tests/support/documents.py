"""Builds test documents, and runs the document services."""

from contextlib import ExitStack, closing
from io import BytesIO

import pypdfium2 as pdfium
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from insightflow.auth.callers import OWNER
from insightflow.auth.secrets import Vault
from insightflow.datasources.service import DataSourceService
from insightflow.db.store import Store
from insightflow.documents.content_store import ContentStore
from insightflow.documents.search import SearchService
from insightflow.documents.service import DocumentService
from insightflow.jobs.queue import JobQueue
from insightflow.llm.gateway import LLMGateway
from insightflow.search import open_index
from tests.support.server import wait_until

WIDTH, HEIGHT = 600, 800


def build_pdf(*pages, **options):
    """Each page is a string, or a function that draws on a canvas."""
    file = BytesIO()
    canvas = Canvas(file, pagesize=(WIDTH, HEIGHT), invariant=True, **options)
    for page in pages:
        draw_text(canvas, page) if isinstance(page, str) else page(canvas)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def draw_text(canvas, text, x=60, y=150, size=10, font="Helvetica"):
    """`y` is measured from the top."""
    canvas.setFont(font, size)
    for n, line in enumerate(text.splitlines()):
        canvas.drawString(x, HEIGHT - y - 1.2 * size * n, line)


def draw_table(canvas, rows, y=200, edges=(330, 410, 490), font="Helvetica"):
    """Labels on the left, and the other cells set flush right against `edges`."""
    for n, (label, *cells) in enumerate(rows):
        draw_text(canvas, label or " ", y=y + 14 * n, font=font)
        for cell, edge in zip(cells, edges, strict=False):
            canvas.drawRightString(edge, HEIGHT - y - 14 * n, cell)


def render_text_image(text):
    with pdfium.PdfDocument(build_pdf(lambda canvas: draw_text(canvas, text, 20, 40, 14))) as document:
        return document[0].render(scale=2, crop=(0, 560, 320, 0)).to_pil().copy()


def build_scanned_page(image):
    def draw(canvas):
        canvas.setPageSize((image.width / 2, image.height / 2))
        canvas.drawImage(ImageReader(image), 0, 0, image.width / 2, image.height / 2)

    return draw


def save_to_bytes(document, *arguments, **options):
    file = BytesIO()
    document.save(file, *arguments, **options)
    return file.getvalue()


def build_sections(count, word="Clause"):
    """Markdown that makes exactly `count` passages."""
    return "\n\n".join(f"## {word} {n}\n\nThe marker of this part is m{n}x." for n in range(count))


class DocumentHarness:
    def __init__(self, settings):
        self.settings = settings

    def open(self, **changes):
        self.settings = settings = self.settings.model_copy(update=changes)
        self._stack = stack = ExitStack()
        self.store = stack.enter_context(closing(Store(settings)))
        self.models = stack.enter_context(closing(LLMGateway(settings, self.store)))
        self.index = stack.enter_context(closing(open_index(settings)))
        self.jobs = jobs = stack.enter_context(closing(JobQueue(self.store)))
        content_store = ContentStore(settings, self.store, self.index)
        self.databases = DataSourceService(settings, self.store, Vault(self.store.home), jobs, content_store)
        documents = DocumentService(settings, content_store, jobs, self.models, self.databases.spreadsheets)
        self.documents = stack.enter_context(closing(documents))
        self._search = SearchService(settings, self.models, self.index, documents)
        jobs.start()
        documents.start()
        return self

    def close(self):
        self._stack.close()

    def restart(self, **changes):
        self.close()
        self.open(**changes)

    def upload(self, name, content, caller=OWNER, **options):
        data = content.encode() if isinstance(content, str) else content
        return self.documents.add_document(caller, name, BytesIO(data), **options)

    def upload_and_wait(self, name, content, caller=OWNER, **options):
        return self.wait_for_status(self.upload(name, content, caller, **options), caller=caller)

    def wait_for_status(self, document, *statuses, caller=OWNER):
        def get_if_done():
            current = self.documents.get_document(caller, document.id)
            is_done = (
                current.status in statuses if statuses else current.status == "complete" or current.error
            )
            return is_done and current

        return wait_until(get_if_done)

    def search(self, text, caller=OWNER, **options):
        return self._search.search(caller, text, limit=20, **options)

    def search_texts(self, text="anything", **options):
        return sorted(hit.passage.text for hit in self.search(text, **options))

    def list_names(self, **options):
        return [document.name for document in self.documents.list_documents(OWNER, **options)]

    def count_points(self):
        return sum(self.index.count(name) for name in self.index.list_collections())

    def list_files(self):
        return [path for path in (self.store.home / "documents").rglob("*") if path.is_file()]

    def find_files_containing(self, secret):
        """The names of the files in the home that contain `secret`."""
        files = [path for path in self.store.home.rglob("*") if path.is_file()]
        return [path.name for path in files if secret.encode() in path.read_bytes()]

    def wait_until_idle(self):
        wait_until(lambda: not self.jobs.is_busy())
