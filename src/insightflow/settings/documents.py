"""Settings for documents and the index."""

from pydantic import BaseModel, ConfigDict, Field, SecretStr

MAX_DOCUMENT_MEGABYTES = 5000


class ConnectorSettings(BaseModel):
    """The fields of `NewConnector`, which validates them."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    kind: str
    url: str
    scope: str | None = None
    region: str | None = None
    username: str | None = None
    secret: SecretStr | None = None
    interval_minutes: int | None = None


class DocumentSettings(BaseModel):
    qdrant_url: str | None = Field(None, description="A Qdrant server. Unset: Qdrant Edge in the home.")
    qdrant_api_key: SecretStr | None = Field(None, description="The key for that server.")
    reranker: str = Field(
        "cross-encoder/ms-marco-MiniLM-L6-v2",
        description="A cross-encoder on the hub or in a directory, or `off`.",
    )
    summary_tokens: int = Field(3000, gt=0, description="Evidence tokens that one summary may read.")
    passage_tokens: int = Field(
        256, ge=64, description="The longest passage with its headings, if the embedder's window allows it."
    )
    document_megabytes: float = Field(
        500, gt=0, le=MAX_DOCUMENT_MEGABYTES, description="The largest file that can be added."
    )
    document_unpacked_megabytes: float = Field(
        2000, gt=0, description="The most that an archive, Office file or book may unpack to."
    )
    document_pages: int = Field(10_000, gt=0, description="The most pages or slides in one file.")
    searchable_sheet_rows: int = Field(
        20_000, gt=0, description="The rows of each sheet that search finds. SQL sees them all."
    )
    reading_seconds: float = Field(
        300, gt=0, description="The longest that one page, or a file without pages, may take to read."
    )
    reading_megabytes: float = Field(3000, gt=0, description="The most memory that reading a file may take.")
    connectors: dict[str, ConnectorSettings] = Field(
        {},
        description="Wikis and drives by name, as `INSIGHTFLOW_CONNECTORS__NAME__FIELD`.",
    )
    watch_seconds: float = Field(
        60, gt=0, description="How often watched directories are rescanned, for changes that raise no event."
    )
