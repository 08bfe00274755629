"""Command-line options of the test suite."""

DATABASE_FIXTURES = {"db", "transactional_db", "live_server"}


def pytest_addoption(parser):
    parser.addoption("--database-tests", action="store_true", help="run only the tests that use the test database")
    parser.addoption("--faults", type=int, help="how many faults the fault suite injects into each stack")
    parser.addoption("--fault-seed", type=int, default=1, help="the seed of their order and timing")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--database-tests"):
        items[:] = [item for item in items if _uses_database(item)]


def _uses_database(item):
    return item.get_closest_marker("django_db") or DATABASE_FIXTURES & set(item.fixturenames)
