from tests.support.reference import DOCS, GENERATED

for name, page in GENERATED.items():
    (DOCS / name).write_text(page(), encoding="utf-8")
