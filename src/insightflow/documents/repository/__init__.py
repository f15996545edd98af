"""All of the documents feature's SQL."""
