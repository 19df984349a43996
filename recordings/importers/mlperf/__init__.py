"""MLPerf Tiny benchmark folders."""
