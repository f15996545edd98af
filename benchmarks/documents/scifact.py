"""nDCG@10 on SciFact, for the default search and for each of its parts. Nothing is tuned on it."""

import csv
from collections import defaultdict
from math import log2
from statistics import fmean

from benchmarks.common import Journal, Record, read_lines
from benchmarks.documents.library import open_library, sync_documents
from benchmarks.documents.sets import create_parser
from insightflow.auth.callers import OWNER
from insightflow.documents.ranking import fuse_scores


def fuse_ranks(*rankings: list[str]) -> list[str]:
    scores: dict[str, float] = defaultdict(float)
    for ranking in rankings:
        for rank, id in enumerate(ranking, 1):
            scores[id] += 1 / (60 + rank)
    return sorted(scores, key=lambda id: -scores[id])


def compute_ndcg(ranking: list[str], relevant: set[str]) -> float:
    gain = sum(1 / log2(rank + 2) for rank, name in enumerate(ranking[:10]) if name in relevant)
    return gain / sum(1 / log2(rank + 2) for rank in range(min(len(relevant), 10)))


def main() -> None:
    directory = create_parser(__doc__).parse_args().data / "scifact"
    relevant = defaultdict(set)
    for row in csv.DictReader((directory / "qrels" / "test.tsv").read_text().splitlines(), delimiter="\t"):
        relevant[row["query-id"]].add(f"{row['corpus-id']}.md")
    queries = [{"id": q["_id"], **q} for q in read_lines(directory / "queries.jsonl") if q["_id"] in relevant]
    corpus = read_lines(directory / "corpus.jsonl")

    with open_library("scifact") as app:
        sync_documents(
            app.documents, {f"{d['_id']}.md": f"# {d['title']}\n\n{d['text']}\n".encode() for d in corpus}
        )
        visible, collection = app.documents.list_searchable(OWNER), app.documents.get_index_collection()

        def rankings(query: Record) -> Record:
            text = query["text"]
            matches = app.index.search(
                collection.name, text, app.models.get_embedder().embed_query(text), limit=100
            )
            keyword, dense = list(matches.keyword), list(matches.dense)[:100]
            rankings_by_method = {
                "keywords": keyword,
                "vectors": dense,
                "rank fusion, k=60": fuse_ranks(keyword, dense),
                "score fusion": list(fuse_scores(matches)),
                "default": [hit.passage.id for hit in app.search.search_documents(visible, text, limit=24)],
            }
            names = {p.id: p.document for p in app.documents.get_passages([*matches.dense], visible)}
            return {
                "ways": {
                    method: [*dict.fromkeys(names[i] for i in ids if i in names)][:10]
                    for method, ids in rankings_by_method.items()
                }
            }

        journal = Journal("documents/scifact")
        journal.fill_missing(queries, rankings)
    for method in journal.records[queries[0]["id"]]["ways"]:
        score = fmean(
            compute_ndcg(record["ways"][method], relevant[id]) for id, record in journal.records.items()
        )
        print(f"{method}: {score:.3f}")


if __name__ == "__main__":
    main()
