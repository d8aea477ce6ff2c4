"""The presenter of the Infer tab for loopy belief propagation."""

from dataclasses import replace

import numpy as np

from desktop_app.analysis.queries.graph import get_visible_labels
from desktop_app.analysis.queries.inference import get_class_probabilities, get_inference, get_psi
from desktop_app.model.core.arrays import FloatArray
from desktop_app.scene.frame.frame import Caption, EdgeTag, NodeMarkers
from desktop_app.scene.style.theme import blend_colours
from desktop_app.scene.tabs.infer.presenter import InferPresenter

_MAX_EDGE_TAGS = 30
_MAX_FACTORS = 5
_MAX_CLASSES = 3


class BeliefPresenter(InferPresenter):
    """Shows each message as a tag on its edge, and a node's belief as a product of messages."""

    shows_calculation = True

    @property
    def _incoming_messages(self) -> FloatArray | None:
        """The current round's messages, shape (CSR entries, classes); None if unavailable."""
        return get_inference(self.analysis).get_round(self.current_round).incoming_messages if self.has_labels else None

    def build_markers(self) -> NodeMarkers:
        """Add edge tags; above `_MAX_EDGE_TAGS` messages, only for those to the selected node."""
        markers = super().build_markers()
        if (incoming := self._incoming_messages) is None:
            return markers
        adjacency = self.project.network.adjacency
        receivers = np.repeat(np.arange(len(adjacency.degree)), adjacency.degree)
        entries = np.flatnonzero(~np.isnan(incoming[:, 0]))
        if len(entries) > _MAX_EDGE_TAGS:
            entries = entries[receivers[entries] == self.view.selected][:_MAX_EDGE_TAGS]
        colours = self.theme.assign_class_colours(get_visible_labels(self.analysis))
        uniform = 1 / len(colours)

        def build_tag(entry: int) -> EdgeTag:
            message = incoming[entry]
            saturation = (
                0.85 * ((message.max() - uniform) / (1 - uniform or 1)) ** 0.6 if message.max() > uniform else 0
            )
            fill = blend_colours(self.theme.line, colours[message.argmax()], saturation)
            text = f"{message[self.displayed_class]:.2f}"
            return EdgeTag(int(adjacency.neighbours[entry]), int(receivers[entry]), text, fill)

        return replace(markers, edge_tags=list(map(build_tag, entries.tolist())))

    def build_caption(self) -> Caption:
        caption = super().build_caption()
        if not self.has_labels:
            return caption
        class_name = get_visible_labels(self.analysis).describe_class(self.displayed_class)
        rows = "; ".join(", ".join(f"{cell:.3g}" for cell in row) for row in get_psi(self.analysis)[:_MAX_CLASSES])
        psi_text = f" · ψ = {rows}" if len(get_psi(self.analysis)) <= _MAX_CLASSES else ""
        caveat = f"A tag on a tie is a message's share for {class_name}."
        return replace(caption, parameters=caption.parameters + psi_text, caveat=caveat)

    def format_calculation(self) -> str:
        """Return the selected node's belief as the class prior times its incoming messages."""
        node = self.selected_node
        adjacency = self.project.network.adjacency
        if node is None or (incoming := self._incoming_messages) is None:
            return super().format_calculation()
        row = adjacency.get_row_slice(node)
        messages = incoming[row]
        if not len(messages) or np.isnan(messages).any():
            return super().format_calculation()
        labels = get_visible_labels(self.analysis)
        beliefs = get_class_probabilities(self.analysis, self.current_round)[node]
        codes = np.sort(np.argsort(-beliefs, kind="stable")[:_MAX_CLASSES])
        senders = ", ".join(filter(None, map(self.get_node_name, adjacency.neighbours[row][:_MAX_FACTORS])))
        products = [
            f"{labels.describe_class(code)} {_format_product(labels.class_priors[code], messages[:, code])}"
            for code in codes
        ]
        best_code = int(beliefs.argmax())
        factors = f"the class share × the messages{senders and f' from {senders}'}"
        belief = f"P({labels.describe_class(best_code)}) =\u00a0{beliefs[best_code]:.3f}"
        node_name = self.get_node_name(node, "This member")
        return f"{node_name}: {factors}: {'; '.join(products)}. As shares, {belief}"


def _format_product(prior: float, messages: FloatArray) -> str:
    """Write out `prior` times `messages`, merging the factors after the first `_MAX_FACTORS`."""
    factors = [f"{factor:.3g}" for factor in (prior, *messages[:_MAX_FACTORS])]
    if len(remainder := messages[_MAX_FACTORS:]):
        factors.append(f"{remainder.prod():.3g} from {len(remainder):,} more")
    return f"{' × '.join(factors)} = {prior * messages.prod():.3g}"
