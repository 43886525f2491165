"""The bundled suites: data, installed beside the engine."""
