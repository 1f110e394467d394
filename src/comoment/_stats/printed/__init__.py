"""Read a printed table: markup → lines of tokens → blocks → one grid → `SummaryStats`."""
