"""Results for people: tables, findings, figures and the report."""
