"""Runs on a cluster's interpreter. If that has the version and packages asked for, prints its path and identity."""

import os
import sys

version, *vendor = sys.argv[1:]
if version and not "{}.{}.{}.".format(*sys.version_info).startswith(version + "."):
    sys.exit(1)
binary = os.stat(sys.executable)
identity = [os.path.realpath(sys.executable), sys.version, binary.st_size, int(binary.st_mtime)]
if vendor:
    from importlib import metadata

    identity += [sys.prefix, *map(metadata.version, vendor)]
    identity += sorted(f"{package.metadata['Name']}=={package.version}" for package in metadata.distributions())
print(sys.executable, repr(identity), sep="\t")
