"""Generates noisy sales data in which one member of one dimension changes between two quarters."""

from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np

# A metric, and the kinds of cause that can move it.
METRICS = [
    ("SUM(amount)", ["volume", "amount", "vanished", "new"]),
    ("COUNT(*)", ["volume", "vanished", "new"]),
    ("AVG(amount)", ["amount"]),
    ("100.0 * SUM(returned) / COUNT(*)", ["returned"]),
    ("COUNT(DISTINCT customer_id)", ["volume", "vanished"]),
]
# The range of each dimension's member count.
CARDINALITIES = {
    "sales.channel": (2, 5),
    "sales.payment": (3, 8),
    "sales.campaign": (10, 40),
    "sales.coupon": (500, 3000),
    "customers.city": (30, 90),
    "customers.segment": (2, 6),
    "products.brand": (8, 25),
    "products.category": (4, 10),
}
DRIFT = 0.04  # the standard deviation of every member's own change, besides sampling noise
CAUSE_SHARES = (0.05, 0.4)  # of the rows, for the planted member


@dataclass(frozen=True)
class PlantedCause:
    metric: str
    kind: str
    dimension: str
    member: str | None
    row_count: int


def generate_data_set(path: Path, seed: int) -> PlantedCause:
    rng = np.random.default_rng(seed)
    metric, kinds = METRICS[seed % len(METRICS)]
    kind, row_count = str(rng.choice(kinds)), int(np.exp(rng.uniform(np.log(8_000), np.log(80_000))))
    sizes = {"sales": row_count, "customers": row_count // 4, "products": int(rng.integers(60, 400))}

    def draw_skewed(member_count: int, size: int, skew: float) -> np.ndarray:
        weights = np.arange(1, member_count + 1) ** -skew
        return rng.choice(member_count, size, p=weights / weights.sum())

    # Member 0 of each dimension is stored as NULL in some data sets. Countries contain cities.
    codes = {
        name: draw_skewed(int(rng.integers(*bounds)), sizes[name.partition(".")[0]], rng.uniform(0.3, 1.1))
        for name, bounds in CARDINALITIES.items()
    }
    codes["customers.country"] = codes["customers.city"] % int(rng.integers(4, 10))
    codes["products.name"] = np.arange(sizes["products"])
    null_dimensions = {name for name in CARDINALITIES if rng.random() < 0.3}
    references = {table: draw_skewed(size, row_count, 0.5) for table, size in sizes.items()}
    references["sales"] = np.arange(row_count)
    row_codes = {name: values[references[name.partition(".")[0]]] for name, values in codes.items()}

    is_current = rng.random(row_count) < rng.uniform(0.495, 0.505)
    prices = rng.lognormal(3, 0.6, sizes["products"])
    amounts = prices[references["products"]] * rng.lognormal(0, rng.uniform(0.3, 0.9), row_count)
    frequencies, return_rates = np.ones(row_count), np.full(row_count, rng.uniform(0.08, 0.25))
    for values in row_codes.values():
        for measure in (amounts, frequencies, return_rates):
            drift = rng.lognormal(0, DRIFT, values.max() + 1)[values]
            measure *= np.where(is_current, drift / drift.mean(), 1)

    candidates = {
        name: eligible
        for name, values in row_codes.items()
        for shares in [np.bincount(values) / row_count]
        if len(eligible := np.flatnonzero((shares > CAUSE_SHARES[0]) & (shares < CAUSE_SHARES[1])))
    }
    dimension = str(rng.choice([*candidates]))
    code = int(rng.choice(candidates[dimension]))
    is_affected = (row_codes[dimension] == code) & (is_current != (kind == "new"))
    factor = rng.uniform(0.35, 0.65) ** rng.choice([-1, 1]) if kind not in ("new", "vanished") else 0
    {"amount": amounts, "returned": return_rates}.get(kind, frequencies)[is_affected] *= factor
    is_kept = rng.random(row_count) < frequencies / max(factor if kind == "volume" else 1, 1) / 1.3

    def format_member(name: str, code: int) -> str | None:
        return None if code == 0 and name in null_dimensions else f"{name.partition('.')[2]} {code}"

    tables = {table: {"id": np.arange(size)} for table, size in sizes.items()}
    tables["sales"] |= {
        "customer_id": references["customers"],
        "product_id": references["products"],
        "day": rng.integers(0, 92, row_count) + 92 * is_current,
        "amount": amounts.round(2),
        "returned": (rng.random(row_count) < return_rates).astype(int),
        "is_kept": is_kept,
    }
    with duckdb.connect(path) as connection:
        for table, columns in tables.items():
            own = {name: name.partition(".")[2] for name in codes if name.startswith(table)}
            connection.register("arrays", columns | {column: codes[name] for name, column in own.items()})
            labels = [
                f"'{column} ' || NULLIF({column}, {0 if name in null_dimensions else -1}) AS {column}"
                for name, column in own.items()
            ]
            select = f"SELECT * REPLACE ({', '.join(labels)}) FROM arrays"
            if table == "sales":
                outputs = "* EXCLUDE (is_kept) REPLACE (DATE '2025-07-01' + day::INT AS day)"
                select = f"SELECT {outputs} FROM ({select}) WHERE is_kept"
            connection.execute(f"CREATE TABLE {table} AS {select}")
    return PlantedCause(metric, kind, dimension, format_member(dimension, code), int(is_kept.sum()))
