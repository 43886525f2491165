"""Small Python projects that are built by a backend of their own, so that their tests need no index."""

from tests.support.repos import commit

# A setup.py in all but name: what it needs is known only by running it.
BACKEND = """
import os, pathlib, re, runpy, zipfile

def build_editable(out, *_, **__):
    with open(os.environ.get("SCRATCH", "/dev") + "/null", "a") as count:
        count.write("built\\n")
    version = re.search('VERSION = "(.*)"', pathlib.Path("src/app/__init__.py").read_text())[1]
    needs = "".join(f"Requires-Dist: {it}\\n" for it in runpy.run_path("src/app/needs.py")["NEEDS"])
    info = f"app-{version}.dist-info"
    files = {
        "app.pth": os.path.realpath("src"),
        f"{info}/METADATA": f"Metadata-Version: 2.1\\nName: app\\nVersion: {version}\\nProvides-Extra: more\\n{needs}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n",
        f"{info}/entry_points.txt": "[console_scripts]\\napp = app.core:main\\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\\n" for path in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(f"{out}/app-{version}-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
    return f"app-{version}-py3-none-any.whl"

build_wheel = build_editable
"""
FILES = {
    "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
    "backend.py": BACKEND,
    "src/app/__init__.py": 'VERSION = "3.0"\n',
    "src/app/needs.py": "NEEDS = ['small', 'plugin; extra == \"more\"']\n",
    "src/app/core.py": "def main():\n    print('first', __file__)\n",
}


def make_project(rig, files=FILES):
    """The rig's own folder becomes the repository. Its index is the folder `wheels`."""
    rig.env = {name: value for name, value in rig.env.items() if not name.startswith(("PIP_", "UV_"))}
    rig.env |= {"UV_CACHE_DIR": str(rig.path / "uv"), "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(rig.path / "wheels")}
    (rig.path / "wheels").mkdir(exist_ok=True)
    return commit(rig.path, {".gitignore": "/cache/\n/locks/\n/scratch/\n/uv/\n/wheels/\n", **files})
