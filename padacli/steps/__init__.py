"""The steps from a recording to class scores, one to a file. `padacli.decoder` chains them."""
