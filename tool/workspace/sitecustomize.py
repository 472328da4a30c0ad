"""Points a project's installs at the copy of its repository. Python runs this after it has read the .pth files."""
import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Sequence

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


def sites() -> "list[str]":
    return [entry for entry in sys.path if entry.endswith("-packages") and os.path.isdir(entry)]


def read(*path: str) -> str:
    try:
        with open(os.path.join(*path), encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def add_missed_paths() -> None:
    """Python passes over a line of a .pth file if the folder is not there, as the original's may not be."""
    for folder in sites():
        for name in sorted(name for name in os.listdir(folder) if name.endswith(".pth")):
            for line in read(folder, name).splitlines():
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


class Snapshot:
    """Lets only the compiled modules of an install be imported, since its other modules lack the copy's changes."""

    def __init__(self, site: str, names: "set[str]", files: "set[str]") -> None:
        self.site, self.names, self.files = site, names, files

    def find_spec(self, name: str, path: "Sequence[str] | None" = None, target: object = None) -> "importlib.machinery.ModuleSpec | None":
        parts = name.split(".")
        if parts[0] not in self.names:
            return None
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        if spec is None:
            spec = importlib.machinery.PathFinder.find_spec(name, [os.path.join(self.site, *parts[:-1])])
            return spec if spec and isinstance(spec.loader, importlib.machinery.ExtensionFileLoader) else None
        if spec.origin in self.files:
            raise ModuleNotFoundError(f"No module named {name!r} in the project's source, only in what 'pip install .' copied. "
                                      "If it should be there, use 'pip install -e .'", name=name)
        return None


def source_folder(project: str, names: "set[str]") -> str:
    import glob

    for pattern in ("src", "", "*", "*/*"):
        for folder in sorted(glob.glob(os.path.join(glob.escape(project), pattern))):
            stems = [os.path.join(folder, name) for name in names]
            built = os.path.relpath(folder, project).split(os.sep)[0] == "build"
            if not built and any(os.path.isfile(stem + ".py") or next(glob.iglob(glob.escape(stem) + "/**/*.py", recursive=True), "") for stem in stems):
                return folder
    return ""


def prefer_source(site: str, info: str, origin: str) -> None:
    """`pip install .` makes a snapshot, and a strict editable install makes links in build/. Neither follows the copy."""
    import json
    from urllib.parse import unquote, urlsplit

    install = json.loads(origin)
    project = str(moved(unquote(urlsplit(install["url"]).path)))
    if not (os.path.realpath(project) + os.sep).startswith(COPY + os.sep):
        return
    files = [line.split(",")[0] for line in read(site, info, "RECORD").splitlines()]
    modules = [name for name in files if name.endswith(".py") and not name.startswith("..") and not install["dir_info"].get("editable")]
    names = {name.split("/")[0].split(".")[0] for name in modules}
    if any("/__editable__." in read(site, name) for name in files if name.endswith(".pth")):
        names.update(read(site, info, "top_level.txt").split())
    folder = source_folder(project, names) if names else ""
    if folder:
        sys.path.insert(sys.path.index(site), folder)
    # Without a source, the Python beside an extension was generated, as by maturin.
    if folder or modules and not any(name.endswith(".so") for name in files):
        sys.meta_path.insert(0, Snapshot(site, names, {os.path.join(site, name) for name in modules}))


def prefer_sources() -> None:
    for site in sites():
        for info in sorted(os.listdir(site)):
            origin = read(site, info, "direct_url.json") if info.endswith(".dist-info") else ""
            # A newer install was made from the copy, by a check that wants to test it.
            if '"dir_info"' in origin and os.path.getmtime(os.path.join(site, info, "direct_url.json")) <= os.path.getmtime(__file__):
                prefer_source(site, info, origin)


def run_shadowed() -> None:
    """Runs the sitecustomize that Python would have found without this one."""
    here = os.path.dirname(__file__)
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if entry != here])
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if ORIGINAL and COPY:
    if ORIGINAL != COPY:
        move_installs()
    prefer_sources()
run_shadowed()
