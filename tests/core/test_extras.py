import shlex
import sys

import pytest

from slu_port.core.errors import MissingDependencyError, ModelError, SettingsError, explained
from slu_port.core.extras import require


def test_a_missing_library_names_a_command_that_works_in_any_folder_and_environment():
    with pytest.raises(MissingDependencyError) as raised:
        require("no_such_library", purpose="serving", extra="serve")
    command = shlex.split(str(raised.value).partition("with: ")[2])
    assert command == [sys.executable, "-m", "pip", "install", "fastapi", "uvicorn"]


def test_a_librarys_failure_becomes_one_line_and_our_own_errors_pass():
    with (
        pytest.raises(ModelError, match=r"^m: broken \(no header\); retry$"),
        explained(ModelError, "m: broken", "retry"),
    ):
        raise RuntimeError("no header\nat line 3")
    with pytest.raises(SettingsError), explained(ModelError, "m: broken", "retry"):
        raise SettingsError("ours")
