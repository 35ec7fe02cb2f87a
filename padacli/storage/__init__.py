"""The only code that knows the dataset, run and table formats. `docs/files.md` describes them."""
