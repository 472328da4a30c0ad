"""Prints the definitions under a directory as Python's ast sees them, in ast-grep's JSON shape."""

import ast
import json
import pathlib
import sys


def report(path: pathlib.Path, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> None:
    name = {"text": node.name, "range": {"start": {"line": node.lineno - 1}}}
    print(json.dumps({
        "file": str(path),
        "ruleId": "type" if isinstance(node, ast.ClassDef) else "function",
        "range": {"start": {"line": node.lineno - 1}, "end": {"line": (node.end_lineno or 0) - 1}},
        "metaVariables": {"single": {"NAME": name}},
    }))


for source in sorted(pathlib.Path(sys.argv[1]).rglob("*")):
    if source.suffix not in (".py", ".pyi", ".pyw") or not source.is_file():
        continue
    try:
        tree = ast.parse(source.read_bytes())
    except (SyntaxError, ValueError):
        print(json.dumps({"file": str(source), "ruleId": "error"}))
        continue
    for child in ast.walk(tree):
        if isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            report(source, child)
