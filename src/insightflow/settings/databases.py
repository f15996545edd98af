"""Settings for connected databases."""

from pydantic import BaseModel, Field


class DatabaseSettings(BaseModel):
    query_seconds: float = Field(30, gt=0, description="How long a query may run.")
    query_rows: int = Field(1000, gt=0, description="The most rows in an answer. An export has them all.")
    query_bytes: int = Field(8_000_000, gt=0, description="The most bytes of rows in an answer.")
    query_memory_megabytes: float = Field(1000, ge=200, description="The most memory that a query may use.")
    query_disk_megabytes: float = Field(
        1000, ge=1, description="The most temporary disk space that a query or an export may use."
    )
    source_concurrency: int = Field(
        4, gt=0, description="How many queries run at once on one source. Half as many exports run besides."
    )
    query_workers: int = Field(16, gt=0, description="How many queries and exports run at once in all.")
    server_burst: int = Field(
        8, ge=0, description="How many more queries may run on busy database servers, shared by all of them."
    )
    export_seconds: float = Field(600, gt=0, description="How long an export may run.")
    profile_seconds: float = Field(15, gt=0, description="How long a database may be sampled at a time.")
    profile_max_age_seconds: float = Field(3600, ge=0, description="When a server is sampled again.")
    schema_check_seconds: float = Field(2, ge=0, description="The minimum interval between schema checks.")
    spreadsheet_bytes: int = Field(100_000_000, gt=0, description="The largest CSV or Excel file.")
