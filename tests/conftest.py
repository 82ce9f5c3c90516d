import os
import tempfile

# Before any library reads them: tests download nothing, and share two cores.
if not os.environ.get("MHQA_TEST_DOWNLOADS"):
    os.environ["HF_HUB_OFFLINE"] = "1"
    # Nor do they use what this machine has downloaded before.
    os.environ["HF_HUB_CACHE"] = (HUB_CACHE := tempfile.TemporaryDirectory()).name
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["ALLENNLP_CACHE_ROOT"] = (CACHE_ROOT := tempfile.TemporaryDirectory()).name


def pytest_configure(config):
    """The process that only hands tests out to workers need not spend ten seconds importing."""
    if hasattr(config, "workerinput") or not config.getoption("numprocesses", None):
        config.pluginmanager.import_plugin("tests.fixtures")
        config.pluginmanager.import_plugin("tests.browser")
