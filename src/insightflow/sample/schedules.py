"""The schedule and the alert that the demo proposes. Both are delivered in the app."""

from tzlocal import get_localzone_name

from insightflow.schemas.schedules import AlertCondition, ScheduleDefinition


def build_weekly_schedule(source: str) -> ScheduleDefinition:
    return ScheduleDefinition(
        title="Last week's revenue by country",
        source=source,
        sql="SELECT country, SUM(total) AS revenue FROM orders "
        "JOIN customers ON customers.id = orders.customer_id "
        "WHERE order_date >= '{{today/w-1w}}' AND order_date < '{{today/w}}' "
        "GROUP BY country ORDER BY revenue DESC",
        cron="0 8 * * MON",
        time_zone=get_localzone_name() or "UTC",
    )


def build_overdue_alert(source: str) -> ScheduleDefinition:
    return ScheduleDefinition(
        title="Overdue invoices",
        source=source,
        sql="SELECT SUM(amount) AS overdue FROM invoices WHERE status = 'overdue'",
        cron="0 * * * *",
        time_zone=get_localzone_name() or "UTC",
        alert=AlertCondition(column="overdue", operator=">", threshold=5000),
    )
