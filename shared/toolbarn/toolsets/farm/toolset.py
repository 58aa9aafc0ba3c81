"""The tool set, which the modules in tools/ fill."""

from toolbarn import Toolset

farm = Toolset("farm")
