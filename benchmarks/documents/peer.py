"""LlamaIndex with its defaults, on the same chat and embedding models. Runs in the peer's environment."""

import os
import time
from itertools import groupby
from pathlib import Path

from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from huggingface_hub import snapshot_download
from llama_index.core import Settings, SimpleDirectoryReader, VectorStoreIndex
from llama_index.core.query_engine import CitationQueryEngine
from llama_index.embeddings.fastembed import FastEmbedEmbedding
from llama_index.llms.openai_like import OpenAILike

from benchmarks.common import Journal, Record
from benchmarks.documents.sets import LOADERS, create_parser, load_financebench

MINILM, FILE = "Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"


def run_answers(data: Path, half: str, name: str, minutes: float | None) -> None:
    Settings.llm = OpenAILike(
        model=os.environ["INSIGHTFLOW_MODEL"].removeprefix("openai:"),
        api_base=os.environ["INSIGHTFLOW_MODEL_URL"],
        api_key="none",
        is_chat_model=True,
        context_window=8192,
        temperature=0,
        max_tokens=300,
        timeout=900,
    )
    articles = SimpleDirectoryReader(data / "squad2" / "articles").load_data()
    engine = CitationQueryEngine.from_args(VectorStoreIndex.from_documents(articles))

    def ask(item: Record) -> Record:
        start_time = time.perf_counter()
        text = str(engine.query(item["question"]))
        return {"text": text, "status": "answered", "seconds": time.perf_counter() - start_time}

    items = LOADERS["timing"](data, half).items
    Journal(f"documents/{name}/timing-{half}-peer").fill_missing(items, ask, minutes=minutes)


def run_filings(data: Path, half: str) -> None:
    start_time = time.perf_counter()
    pages = SimpleDirectoryReader(data / "financebench" / "pdfs").load_data()
    index = VectorStoreIndex.from_documents(pages)
    print(f"indexed in {time.perf_counter() - start_time:.1f} s")
    # Its pages carry their printed labels, so number them by their order in the file.
    page_keys = {
        page.id_: (name, number)
        for name, group in groupby(pages, key=lambda page: page.metadata["file_name"])
        for number, page in enumerate(group, 1)
    }
    retriever, questions, hit_count = (
        index.as_retriever(similarity_top_k=5),
        load_financebench(data, half).items,
        0,
    )
    for item in questions:
        hits = {page_keys[hit.node.ref_doc_id] for hit in retriever.retrieve(item["question"])}
        hit_count += any((item["document"], page) in hits for page in item["pages"])
    print(f"evidence page in the top 5: {hit_count} of {len(questions)}")


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("what", choices=["answers", "filings"])
    parser.add_argument("--name", default="default", help="names the saved run")
    parser.add_argument("--minutes", type=float, help="stop after this long; the next run resumes")
    options = parser.parse_args()
    directory = snapshot_download(MINILM, allow_patterns=["*.json", FILE])
    TextEmbedding.add_custom_model(MINILM, PoolingType.MEAN, True, ModelSource(hf=MINILM), 384, FILE)
    Settings.embed_model = FastEmbedEmbedding(MINILM, specific_model_path=directory)
    if options.what == "answers":
        run_answers(options.data, options.half, options.name, options.minutes)
    else:
        run_filings(options.data, options.half)


if __name__ == "__main__":
    main()
