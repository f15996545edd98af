"""Settings for web research."""

from typing import Literal

from pydantic import BaseModel, Field, HttpUrl, SecretStr, ValidationInfo, field_validator

_NEEDED_BY = {"searxng_url": "searxng", "tavily_api_key": "tavily"}


class ResearchSettings(BaseModel):
    web_search: Literal["off", "searxng", "tavily", "ddgs"] = Field(
        "off", description="The search provider. While it is off, nothing is searched or fetched."
    )
    searxng_url: HttpUrl | None = Field(None, validate_default=True, description="Your SearXNG server.")
    tavily_api_key: SecretStr | None = Field(None, validate_default=True, description="Your key for Tavily.")
    tavily_url: HttpUrl = Field(HttpUrl("https://api.tavily.com"), description="Where Tavily's API is.")
    max_searches: int = Field(4, gt=0, description="Web searches for one question.")
    pages_per_search: int = Field(3, gt=0, description="Results read in full; twice as many when thorough.")
    news_articles: int = Field(5, gt=0, le=20, description="Articles in a digest or a round-up of news.")
    search_seconds: float = Field(30, gt=0, description="How long to wait for the search provider.")
    page_seconds: float = Field(10, gt=0, description="How long one page may take, redirects included.")
    max_page_megabytes: float = Field(3, gt=0, description="The size of one page, once unpacked.")

    @field_validator(*_NEEDED_BY)
    @classmethod
    def _require_for_provider(cls, value: object, info: ValidationInfo) -> object:
        provider = _NEEDED_BY[str(info.field_name)]
        if value is None and info.data.get("web_search") == provider:
            raise ValueError(f"must be set when the search provider is {provider}")
        return value
