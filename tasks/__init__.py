"""The commands of `invoke` and `rigrun`. Each parses, calls the engine and prints."""

from invoke.collection import Collection
from invoke.program import Program

namespace = Collection()
program = Program(name="rigrun", namespace=namespace)
