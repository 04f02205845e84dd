"""Run scikit-learn's own PCA tests on our class, in a process of their own."""

import os
import subprocess
import sys
from pathlib import Path


def test_scikit_learns_own_tests_pass():
    suite = Path(__file__).with_name("scikit_learn_suite.py")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--tb=short", suite]
    environment = {**os.environ, "SCIPY_ARRAY_API": "1"}
    run = subprocess.run(command, capture_output=True, text=True, check=False, env=environment)
    assert run.returncode == 0, run.stdout[-6000:]
