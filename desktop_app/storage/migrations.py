"""Upgrades a project of an earlier format, one version at a time.

A step edits the manifest in place, and supplies the parts that its format lacked.
"""

from collections.abc import Callable

import numpy as np

from desktop_app.storage.archive_parts import Manifest, PartReader, PartWriter, require_valid


def _migrate_format_1(manifest: Manifest, parts: PartReader, new_parts: PartWriter) -> None:
    """Upgrade format 1 to 2, which adds automatic settings and the saved comparison."""
    manifest["chosen"] = ["baseline", "value", *(["beta"] if manifest.pop("beta_chosen") else [])]
    manifest["comparison"] = None
    manifest["settings"]["random"] = manifest["settings"].pop("chance")


def _migrate_format_2(manifest: Manifest, parts: PartReader, new_parts: PartWriter) -> None:
    """Upgrade format 2 to 3, which adds campaigns, exclusions, data updates and the pinned scenario."""
    manifest |= {"pinned_spread": None, "earlier_end": None, "edition": 0, "reading": {}}
    manifest |= {"campaigns": [], "exclusions": [], "services": []}
    for name in ("pinned_starters", "excluded", "edited"):
        new_parts.write_array(name, "<i8", np.empty(0))
    if "view" in manifest and manifest["view"]["tab"] != "spread":
        # In format 2, only the Spread tab obeyed `colour_by`.
        manifest["view"]["colour_by"] = "auto"


def _migrate_format_3(manifest: Manifest, parts: PartReader, new_parts: PartWriter) -> None:
    """Upgrade format 3 to 4, which adds the schema, exclusions by id, and parameters with each campaign."""
    nodes = parts.read_table("members")
    excluded_nodes = parts.read_array("excluded", "<i8", 0, len(nodes) - 1)
    new_parts.write_table("excluded", nodes.select("id")[excluded_nodes])
    parameters_by_version = manifest.pop("terms", {})
    for values in parameters_by_version.values():
        values["horizon"] = manifest["settings"]["time"]["gap"]
    manifest["campaigns"] = [
        {"edition": data_version, "terms": parameters_by_version.get(str(data_version))}
        for data_version in manifest["campaigns"]
    ]
    manifest["settings"]["layout"] = {}
    manifest["chosen"] += ["budget", "control"]
    # Format 3 kept no description of the edge table, and only the options name the node columns' roles.
    manifest["schema"] = {
        "ties": [],
        "members": [],
        "churn": {"ignored_types": [], "inactivity_days": None},
        "tie_files": [],
        "member_files": [],
        "confirmed": bool(manifest["campaigns"]),
    }
    manifest["summed"] = False
    if manifest["comparison"] and manifest["comparison"]["design"] == "later":
        # Its scores include lines that had already gone, so it must not pass for current.
        manifest["comparison"]["fingerprint"] = ""
    manifest["parts"] = []


_MIGRATIONS: dict[int, Callable[[Manifest, PartReader, PartWriter], None]] = {
    1: _migrate_format_1,
    2: _migrate_format_2,
    3: _migrate_format_3,
}
FORMAT_VERSION = len(_MIGRATIONS) + 1


def migrate_manifest(manifest: Manifest, parts: PartReader) -> None:
    """Upgrade `manifest` in place to FORMAT_VERSION, including its test project.

    The parts that the older format lacks are added to `parts.overrides`.
    """
    require_valid(manifest["version"] >= 1)
    for version in range(manifest["version"], FORMAT_VERSION):
        for prefix, values in (("", manifest), ("other/", manifest["other"])):
            if values:
                new_parts = PartWriter(prefix, parts.overrides)
                _MIGRATIONS[version](values, parts.replace_prefix(prefix), new_parts)
