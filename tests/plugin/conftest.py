import pytest

from mmgauss.stack.devices import avoid_devices_without_operators


@pytest.fixture(autouse=True, scope="session")
def _a_device_with_operators():
    avoid_devices_without_operators()
