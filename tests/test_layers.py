import ast
from pathlib import Path

import evenhand

#: Each part may import only from those after it.
LAYERS = [
    *("__main__", "cli", "studies", "report", "scoring", "saving", "saved", "classifier"),
    *("recipes", "checks", "mitigation", "models", "data", "stats"),
    *("energy", "files", "versions", "errors"),
]


def test_imports_point_one_way():
    root, upward = Path(evenhand.__file__).parent, []
    for file in set(root.rglob("*.py")) - {root / "__init__.py"}:
        layer = file.relative_to(root).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("evenhand."):
                imported = node.module.split(".")[1]
                upward += [(file.name, imported)] * (LAYERS.index(imported) < LAYERS.index(layer))
    assert not upward
