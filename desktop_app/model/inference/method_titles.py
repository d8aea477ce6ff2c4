"""The textbook names of the inference methods, by their command-line names."""

CLASSIFIER_TITLES = {
    "wvrn": "Relational neighbour classifier (wvRN)",
    "cdrn": "Class-distribution relational neighbour (CDRN)",
    "nbc": "Network-only Bayes classifier (NBC)",
    "nlb": "Network-only link-based classifier (NLB)",
    "spa": "Sender-normalised relational neighbour (snRN)",
}
CLASSIFIER_ABBREVIATIONS = {name: title[title.index("(") + 1 : -1] for name, title in CLASSIFIER_TITLES.items()}
PROCEDURE_TITLES = {
    "none": "One pass",
    "relaxation": "Relaxation labelling",
    "annealed": "Annealed relaxation labelling",
    "iterative": "Iterative classification",
    "gibbs": "Gibbs sampling",
    "spreading": "Spreading from known labels",
}
PROCEDURE_ABBREVIATIONS = {
    name: title if name == "none" else title.split()[0] for name, title in PROCEDURE_TITLES.items()
}
OTHER_TITLES = {
    "auto": "Automatic",
    "belief": "Belief propagation",
    "poisson": "Poisson learning",
    "flat": "Logistic regression on features",
    "flat-trees": "Boosted trees on features",
    "prior": "Class shares",
    "degree": "Degree alone",
    "no-network": "Without the network",
    # Scores that only `auto` blends.
    "restarted PageRank": "Personalised PageRank",
    "shared friends": "Logistic regression on adjacency (LINK)",
    "sgc": "Simplified graph convolution (SGC)",
}
PROBABILISTIC_TITLE = "Probabilistic relational neighbour classifier"


def to_mid_sentence(title: str) -> str:
    """Lower-case the first letter of `title`, unless it starts with a proper name."""
    return title if title.startswith(("Gibbs", "Poisson")) else title[0].lower() + title[1:]


def format_method_title(name: str, is_abbreviated: bool = False) -> str:
    """Return the title of the method `name`. `is_abbreviated` shortens its classifier, as to "wvRN"."""
    classifier, _, procedure = name.partition("+")
    if not procedure:
        return OTHER_TITLES[name]
    classifier_titles = CLASSIFIER_ABBREVIATIONS if is_abbreviated else CLASSIFIER_TITLES
    return f"{classifier_titles[classifier]}, {to_mid_sentence(PROCEDURE_TITLES[procedure])}"
