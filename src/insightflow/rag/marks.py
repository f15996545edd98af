"""The syntax of a citation mark, such as `[3]`."""

MARK_PATTERN = r"\[\d+\]"
