# How the Primus suites and their rehearsals leave and publish their results.
code: suite.py
publish:
  folder: "%Y%m%d/{hardware}/{suite}"
  files: [summary.csv]
  as_is: ["[0-9]*/*/*/*.log"] # <date>/<GPU>/<framework>/<model>.log
