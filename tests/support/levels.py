"""A pytest plugin: `--level` keeps the unit, the functional or the end-to-end tests. Each test is of one level."""

END_TO_END = ("tests/e2e/", "tests/cli/")
DATABASE_FIXTURE = "toolbarn_postgres"


def pytest_addoption(parser):
    parser.addoption("--level", choices=("unit", "func", "e2e"), required=True)


def level_of(test):
    if test.nodeid.startswith(END_TO_END):
        return "e2e"
    return "func" if DATABASE_FIXTURE in test.fixturenames else "unit"


def pytest_collection_modifyitems(config, items):
    level = config.getoption("level")
    config.hook.pytest_deselected(items=[test for test in items if level_of(test) != level])
    items[:] = [test for test in items if level_of(test) == level]
