"""FinanceBench, with all 12 filings in one index: is an evidence page among the top 5 hits?"""

import io
import shutil
import time

from benchmarks.common import RUNS, Record
from benchmarks.documents.library import open_library, sync_documents
from benchmarks.documents.sets import create_parser, load_financebench
from insightflow.auth.callers import OWNER
from insightflow.documents.search import SearchService
from insightflow.documents.service import DocumentService


def time_indexing(documents: DocumentService, files: dict[str, bytes]) -> None:
    start_time = time.perf_counter()
    for name, content in files.items():
        documents.add_document(OWNER, name, io.BytesIO(content))
    for stage, unfinished in [
        ("searchable", lambda: documents.list_unparsed_names(OWNER)),
        ("complete", documents.is_busy),
    ]:
        while unfinished():
            time.sleep(0.2)
        print(f"{stage} in {time.perf_counter() - start_time:.1f} s", flush=True)


def count_evidence_hits(search: SearchService, questions: list[Record]) -> int:
    count = 0
    for item in questions:
        hits = [hit.passage for hit in search.search(OWNER, item["question"], limit=5)]
        count += any(hit.document == item["document"] and hit.page in item["pages"] for hit in hits)
    return count


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--timed", action="store_true", help="index from nothing, and time it")
    options = parser.parse_args()
    if options.timed:
        shutil.rmtree(RUNS / "documents" / "home-filings", ignore_errors=True)
    question_set = load_financebench(options.data, options.half)
    questions, files = question_set.items, question_set.files
    with open_library("filings", timed=options.timed) as app:
        if options.timed:
            time_indexing(app.documents, files)
        sync_documents(app.documents, files)
        print(f"evidence page in the top 5: {count_evidence_hits(app.search, questions)} of {len(questions)}")


if __name__ == "__main__":
    main()
