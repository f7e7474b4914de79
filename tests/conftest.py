from pathlib import Path

import pytest
from click.testing import CliRunner

from meshlos.cli import main

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"


@pytest.fixture(scope="session")
def samples():
    return ROOT / "samples"


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "contract.md").exists():
        pytest.skip("needs the ../shared folder of test data, which is not part of the project")
    return SHARED


@pytest.fixture
def run():
    """Run a command in this process; the result has exit_code, stdout and stderr."""
    return lambda *arguments: CliRunner().invoke(main, [str(a) for a in arguments], catch_exceptions=False)
