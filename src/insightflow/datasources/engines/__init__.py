"""One `Engine` subclass per database system, and the read-only `Session` that runs on any of them."""
