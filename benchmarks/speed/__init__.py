"""Times every feature through every interface. See docs/benchmarks.md."""
