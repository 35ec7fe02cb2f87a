"""Finding, reading and labelling what labs bring."""
