"""`controller` runs a test on both servers, which shows that a client cannot tell them apart."""

import pytest

from support.sampler_switch import started


@pytest.fixture(scope="package")
def embedded_switch():
    with started() as switch:
        yield switch


@pytest.fixture(scope="package")
def bmv2_switch():
    with started("bmv2") as switch:
        yield switch


@pytest.fixture(params=["embedded", pytest.param("bmv2", marks=pytest.mark.bmv2)])
def switch(request):
    return request.getfixturevalue(f"{request.param}_switch")


@pytest.fixture
def controller(switch):
    with switch.primary() as primary:
        yield primary


@pytest.fixture
def embedded_controller(embedded_switch):
    with embedded_switch.primary() as primary:
        yield primary
