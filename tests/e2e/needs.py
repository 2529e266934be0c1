"""Programs that only some tests need. CI must have them all, and elsewhere their tests are skipped."""

import os
import shutil

import pytest


def give_up(reason):
    (pytest.fail if os.environ.get("STINT_TEST_REQUIRE_TOOLS") else pytest.skip)(reason)


def need(program):
    return shutil.which(program) or give_up(f"{program} is not installed")
