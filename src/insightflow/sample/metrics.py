"""The sample company's named metrics."""

from insightflow.schemas.databases import MetricDefinition

METRICS = [
    MetricDefinition(
        name="average order value",
        description="Revenue for each order, in US dollars.",
        table="orders",
        expression="AVG(total)",
        date_column="order_date",
    ),
    MetricDefinition(
        name="late payment rate",
        description="The percentage of paid invoices that were paid after their due date.",
        table="invoices",
        expression="100.0 * SUM(CASE WHEN paid_date > due_date THEN 1 ELSE 0 END) / COUNT(paid_date)",
        date_column="due_date",
    ),
]
