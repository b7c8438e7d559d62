"""Bytes, frames and arrays to a `Table`. Nothing here decides what a column means."""
