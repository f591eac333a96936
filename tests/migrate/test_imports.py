import sys

from tests.tools import run


def test_importing_the_package_alone_gives_its_engine():
    code = "import migrate; print(migrate.engine.upgrade is migrate.upgrade)"
    assert run(sys.executable, "-c", code).split() == [b"True"]
