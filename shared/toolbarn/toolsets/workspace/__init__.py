"""Google Drive and Docs, through each user's own Google account."""

from toolbarn.toolsets.workspace.client import Google, google
from toolbarn.toolsets.workspace.tools import workspace

__all__ = ["Google", "google", "workspace"]
