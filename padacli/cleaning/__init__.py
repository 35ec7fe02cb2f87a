"""Finding and undoing what goes wrong in a recording. Functions on arrays; `padacli.steps` wraps them."""
