"""Runs golden questions on the real data, scores the answers and stores them for comparison."""
