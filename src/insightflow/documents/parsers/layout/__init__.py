"""Recovers structure from text that has only positions: a PDF page, or the result of OCR."""
