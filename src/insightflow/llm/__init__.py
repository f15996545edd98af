"""Model servers, embedders and the call log."""
