"""Reading of CSV, xlsx, Parquet and data frames as batches of named text columns."""
