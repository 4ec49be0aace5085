import pytest

from p4qos._softswitch import Switch
from support.features import features_json


@pytest.fixture
def switch():
    return Switch(features_json())
