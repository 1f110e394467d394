import ast
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

import comoment as cm


def test_importing_the_package_imports_only_its_watch_for_forks_and_no_numpy():
    script = "import sys, comoment; print(*[m for m in sys.modules if m.startswith(('comoment.', 'numpy'))])"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert set(imported) == {"comoment._errors", "comoment._sources", "comoment._sources.forks"}


def test_a_star_import_gives_every_public_name_without_scikit_learn():
    script = (
        "import sys; sys.modules['sklearn'] = None; from comoment import *; regress, worked, ComomentError"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="regression"):
        _ = cm.regression


def test_no_two_classes_share_a_name():
    package, homes = Path(cm.__file__).parent, defaultdict(list)
    for path in package.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(path.relative_to(package).as_posix())
    repeated = {name: sorted(paths) for name, paths in homes.items() if len(paths) > 1}
    # Both are public, and the estimator takes the name of the one in scikit-learn that it stands in for.
    assert repeated == {"CCA": ["_cca/result.py", "sklearn.py"]}
