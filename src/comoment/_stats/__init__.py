"""Printed figures as `SummaryStats`."""
