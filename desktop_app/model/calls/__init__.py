"""Call detail records (CDRs), their summary statistics, and their aggregation into edges."""
