"""CSV, Excel and Parquet files as typed DuckDB tables."""
