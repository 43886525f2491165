"""What a Python project's own files say that it needs: pyproject.toml, setup.py, uv.lock and pylock.toml."""
