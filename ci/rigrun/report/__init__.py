"""Report: runs and JUnit files become one success rate, as JSON, JUnit, Markdown and HTML."""
