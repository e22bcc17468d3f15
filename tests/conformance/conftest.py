"""These tests know nothing of irguard. Run this folder on a real GPU to learn what the emulated card must do.

A test that is marked `bug` must go wrong on a real GPU, unless it says `shows=False`: hardware hides some bugs.
"""

import pytest
import torch

from kernels import zeros


@pytest.fixture
def xyz():
    tensors = zeros(), zeros(), zeros()
    torch.cuda.synchronize()
    return tensors


def architecture():
    properties = torch.cuda.get_device_properties(0)
    if torch.version.hip:
        return properties.gcnArchName.partition(":")[0]
    return f"sm_{properties.major}{properties.minor}"


def pytest_collection_modifyitems(config, items):
    is_emulated = config.getoption("irguard_emulate", None)
    for item in items:
        if (on := item.get_closest_marker("on")) and not architecture().startswith(on.args):
            item.add_marker(pytest.mark.skip(reason=f"for {', '.join(on.args)}"))
        elif bug := item.get_closest_marker("bug"):
            item.user_properties.append(("bug", bug.args[0]))
            if not is_emulated and bug.kwargs.get("shows", True):
                item.add_marker(pytest.mark.xfail(strict=True, reason=bug.args[0]))
            elif not is_emulated:
                item.add_marker(pytest.mark.skip(reason="a real GPU need not show this bug"))
