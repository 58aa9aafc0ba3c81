"""Properties, crops, zones and production batches for growers."""

from toolbarn import Toolset

farm = Toolset("farm")
