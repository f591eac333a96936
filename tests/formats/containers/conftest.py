import pytest

from tests.formats.containers.helpers import modules


@pytest.fixture
def old():
    return modules()[0]


@pytest.fixture
def new():
    return modules()[1]


@pytest.fixture
def other():
    return modules()[2]
