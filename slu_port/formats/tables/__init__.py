"""Tables as people save them: CSV, TSV, xlsx, JSON rows and Parquet."""
