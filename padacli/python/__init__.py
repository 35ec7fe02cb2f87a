"""The Python interface. Its names are offered by `padacli` itself."""
