"""Judge: how a job ended, its JUnit files and its log become one verdict."""
