"""Decoding from past samples alone: of chunks, of a file, and of Lab Streaming Layer's streams."""
