"""The dependencies passed to every panel."""

from dataclasses import dataclass

from desktop_app.gui.documents.actions import DocumentActions
from desktop_app.gui.export.actions import ExportActions
from desktop_app.gui.nodes.actions import NodeActions
from desktop_app.gui.state.player import RoundPlayer
from desktop_app.gui.state.workspace import Workspace


@dataclass(frozen=True)
class WindowContext:
    """A window's workspace, and the shared objects that act on it."""

    workspace: Workspace
    player: RoundPlayer
    node_actions: NodeActions
    documents: DocumentActions
    exports: ExportActions
