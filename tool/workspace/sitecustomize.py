"""Points editable installs at the copy of a repository. Python runs this after it has read the .pth files."""
import importlib.machinery
import importlib.util
import os
import sys

ORIGINAL: str = os.environ.get("TENON_ORIGINAL", "")
COPY: str = os.environ.get("TENON_COPY", "")


def moved(value: object) -> object:
    """Returns value with the copy's paths for the original's. Lists and dicts are changed in place."""
    if isinstance(value, list):
        value[:] = [moved(item) for item in value]
    elif isinstance(value, dict):
        value.update({key: moved(item) for key, item in value.items() if not str(key).startswith("__")})
    elif isinstance(value, str) and os.path.isabs(value) and "site-packages" not in value:
        real = os.path.realpath(value)
        if (real + os.sep).startswith(ORIGINAL + os.sep) and not (real + os.sep).startswith(COPY + os.sep):
            return COPY + real[len(ORIGINAL):]
    return value


def add_missed_paths() -> None:
    """Python passes over a line of a .pth file if the folder is not there, as the original's may not be."""
    for folder in [entry for entry in sys.path if entry.endswith("-packages") and os.path.isdir(entry)]:
        for name in sorted(name for name in os.listdir(folder) if name.endswith(".pth")):
            with open(os.path.join(folder, name), encoding="utf-8", errors="replace") as lines:
                for line in lines:
                    path = str(moved(line.rstrip()))
                    if path != line.rstrip() and path not in sys.path:
                        sys.path.append(path)


def move_installs() -> None:
    moved(sys.path)
    add_missed_paths()
    # Build tools that write a finder, and not a path, keep its paths in the module or in the finder.
    for name, module in list(sys.modules.items()):
        if "editable" in name:
            moved(vars(module))
    for finder in sys.meta_path:
        if "editable" in getattr(finder, "__module__", ""):
            for table in vars(finder).values():
                if isinstance(table, (dict, list)):
                    moved(table)


def run_shadowed() -> None:
    """Runs the sitecustomize that Python would have found without this one."""
    here = os.path.dirname(__file__)
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if entry != here])
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if ORIGINAL and COPY:
    move_installs()
run_shadowed()
