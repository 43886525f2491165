"""Load: YAML files become frozen values, or one message that names the mistake."""
