"""GitHub workflows, written from the `ci` blocks of suites."""
