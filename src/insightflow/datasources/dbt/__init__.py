"""Imports descriptions, relationships and accepted values from dbt."""
