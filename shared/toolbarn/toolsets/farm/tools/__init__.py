"""The farm tools. Importing a module adds its tools, so this is the order of tools/list."""

# isort: off
from toolbarn.toolsets.farm.tools import properties, people, crops, zones, batches, reports

__all__ = ["batches", "crops", "people", "properties", "reports", "zones"]
