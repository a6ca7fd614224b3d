import os

from hypothesis import settings

# The workers fill the cores, so a pool of threads in each would only spin.
os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Starting Spark takes as long as hundreds of other tests."""
    for item in items:
        if "spark" in item.fixturenames:
            item.add_marker("slow")
