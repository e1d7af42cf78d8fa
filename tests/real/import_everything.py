"""Runs inside an install: prints each distribution's own module that can be imported."""

import importlib
import importlib.metadata
import os

distributions = importlib.metadata.packages_distributions()
for module in sorted(distributions):
    if module.isidentifier() and not module.startswith("_") and "test" not in module:
        try:
            importlib.import_module(module)
            print("\nimports", module, flush=True)
        except BaseException:
            pass
print("\nimports to-the-end", flush=True)
os._exit(0)
