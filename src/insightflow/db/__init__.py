"""The relational store: tables, migrations, transactions, locks and backups."""
