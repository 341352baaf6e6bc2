"""What every other folder may use: errors, reports, dtypes and arrays."""
