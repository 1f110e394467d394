import subprocess
import sys

import pytest

import comoment as cm


def test_importing_the_package_imports_none_of_its_modules_and_no_numpy():
    script = "import sys, comoment; print([m for m in sys.modules if m.startswith(('comoment.', 'numpy'))])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_a_star_import_gives_every_public_name_without_scikit_learn():
    script = (
        "import sys; sys.modules['sklearn'] = None; from comoment import *; regress, worked, ComomentError"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="regression"):
        _ = cm.regression
