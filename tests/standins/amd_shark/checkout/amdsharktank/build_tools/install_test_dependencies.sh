#!/bin/bash
# Replaces the pinned wave-lang as the real one does, and installs the real pytest that runs the project's tests.
set -e
echo "$*" >>"$SCRATCH/install.calls"
pip install -r requirements-iree-pinned.txt
pip uninstall -y wave-lang
pip install -f "$SITE/wave/releases/expanded_assets/dev-wheels" wave-lang --no-index
printf '%s\n' "$PWD/amdsharktank" "$PYTEST_FOLDER" >"$(echo "$VIRTUAL_ENV"/lib/*/site-packages)/standin.pth"
printf '#!/usr/bin/env python\nimport pytest\nraise SystemExit(pytest.console_main())\n' >"$VIRTUAL_ENV/bin/pytest"
chmod +x "$VIRTUAL_ENV/bin/pytest"
