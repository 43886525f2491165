#!/bin/bash
# Installs the real pytest that runs the project's tests.
set -e
echo "$*" >>"$SCRATCH/install.calls"
printf '%s\n' "$PWD/amdsharktank" "$PYTEST_FOLDER" >"$(echo "$VIRTUAL_ENV"/lib/*/site-packages)/standin.pth"
printf '#!/usr/bin/env python\nimport pytest\nraise SystemExit(pytest.console_main())\n' >"$VIRTUAL_ENV/bin/pytest"
chmod +x "$VIRTUAL_ENV/bin/pytest"
