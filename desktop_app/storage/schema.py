"""The stored names of the project file. Each part and key is a literal here, or in `fitted_schema.py`.

`encode_project` and `decode_project` translate between those names and Python attributes, so that
renaming an attribute cannot change the format. Only option fields are stored under their Python
names, which are also their flags; an option that is absent has its default. See docs/project-file.md.
"""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from desktop_app.files.import_options import ImportOptions
from desktop_app.files.schema import ChurnDefinition, ColumnSchema, ColumnType, Role, Schema
from desktop_app.model.calls.records import CallOptions, CallRecords
from desktop_app.model.core import limits
from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.evaluate.comparison import Comparison, EvaluateOptions, RepeatPredictions, TimeOptions
from desktop_app.model.evaluate.homophily import Homophily
from desktop_app.model.evaluate.profit import ProfitOptions
from desktop_app.model.graph.edges import WEIGHT_MAPPINGS, EdgeList
from desktop_app.model.graph.network import Network
from desktop_app.model.inference.methods import BASELINES, METHODS
from desktop_app.model.inference.run import InferOptions
from desktop_app.model.labels import Labels
from desktop_app.model.layout.positions import Layout
from desktop_app.model.spread.rules import SpreadOptions
from desktop_app.project.column_roles import get_schema
from desktop_app.project.components.campaigns import Campaign, CampaignParameters
from desktop_app.project.settings import ActOptions, LayoutOptions, RandomOptions
from desktop_app.project.state import Project
from desktop_app.storage.archive_parts import (
    Manifest,
    PartReader,
    PartWriter,
    is_in_range,
    require_number,
    require_strings,
    require_type,
    require_valid,
)

_CAMPAIGN_SCHEMA = pl.Schema({"id": pl.String(), "is_control": pl.Boolean(), "by_hand": pl.Boolean()})
_OPTIONAL_CAMPAIGN_TYPES = {"risk": pl.Float64(), "other_lines": pl.List(pl.String())}
_MAX_DATA_VERSION = 2**31


def encode_project(project: Project, parts: PartWriter) -> Manifest:
    """Write the arrays and tables of `project` to `parts`, and return its scalar values."""
    network, edges, layout = project.network, project.network.edges, project.layout
    names = {} if network.display_names is None else {"name": network.display_names}
    parts.write_table("members", pl.DataFrame({"id": network.ids} | names))
    parts.write_table("columns", network.columns)
    parts.write_table("excluded", pl.DataFrame({"id": project.excluded_ids}))
    parts.write_array("first", "<i4", edges.sources)
    parts.write_array("second", "<i4", edges.targets)
    parts.write_array("forward", "<f8", edges.forward)
    parts.write_array("backward", "<f8", None if edges.is_symmetric else edges.backward)
    parts.write_array("labels", "i1", project.labels.codes)
    parts.write_array("given", "<f8", project.labels.fixed_probabilities)
    parts.write_array("own_baselines", "<f8", project.own_baselines)
    parts.write_array("left_at", "<f8", project.churn_times)
    parts.write_array("activated_at", "<f8", project.activation_times)
    if project.snapshots is not None:
        parts.write_table("snapshots", project.snapshots)
    parts.write_array("file_x", "<f8", project.file_x)
    parts.write_array("file_y", "<f8", project.file_y)
    parts.write_array("earlier_risk", "<f8", project.previous_risk)
    parts.write_array("outsiders", "<i8", project.non_customers)
    parts.write_array("starters", "<i8", project.seed_nodes)
    parts.write_array("pinned_starters", "<i8", project.pinned_seed_nodes)
    parts.write_array("hidden", "<i8", project.hidden_nodes)
    parts.write_array("added_to_plan", "<i8", project.added_to_plan)
    parts.write_array("dropped_from_plan", "<i8", project.dropped_from_plan)
    parts.write_array("edited", "<i8", project.edited_nodes)
    if layout is not None:
        parts.write_array("xy", "<f4", layout.xy)
        parts.write_array("pinned", "<i8", np.array(sorted(layout.pinned)))
    if project.calls is not None:
        parts.write_array("calls", None, project.calls.records)
    for index, campaign in enumerate(project.campaigns):
        parts.write_table(f"campaign-{index}", campaign.customers)
    test_project = None if parts.prefix else project.test_project
    return {
        "title": project.title,
        "synthetic": project.is_synthetic,
        "mapping": network.weight_mapping,
        "amounts": edges.has_raw_weights,
        "classes": project.labels.classes,
        "left": project.labels.churn_class,
        "labels_given": project.has_explicit_labels,
        "revealed": project.is_revealed,
        "spacing": layout and layout.spacing,
        "durations": project.calls and project.calls.has_durations,
        "summed": project.calls is not None and project.calls.is_summed,
        "edition": project.data_version,
        "earlier_end": project.previous_end_time,
        "reading": asdict(project.import_options),
        "schema": _encode_schema(get_schema(project)),
        "services": project.service_numbers,
        "features": project.features,
        "listed_columns": project.listed_columns,
        "exclusions": project.exclusion_rules,
        "campaigns": [_encode_campaign(campaign) for campaign in project.campaigns],
        "chosen": sorted(project.explicit_settings),
        "pinned_spread": project.pinned_spread and asdict(project.pinned_spread),
        "settings": {
            "spread": asdict(project.spread),
            "infer": asdict(project.infer),
            "evaluate": asdict(project.evaluate),
            "time": asdict(project.time),
            "economics": asdict(project.economics),
            "act": asdict(project.act),
            "call_options": asdict(project.call_options),
            "random": asdict(project.random),
            "layout": asdict(project.layout_options),
        },
        "comparison": project.comparison and _encode_comparison(project.comparison, parts),
        "other": test_project and encode_project(test_project, parts.replace_prefix("other/")),
    }


def decode_project(manifest: Manifest, parts: PartReader) -> Project:
    """Rebuild a project from a current `manifest`; raise ValueError or LookupError if damaged."""
    network = _decode_network(manifest, parts)
    node_count = network.size

    def read_node_set(name: str) -> IndexArray:
        return parts.read_array(name, "<i8", 0, node_count - 1)

    def read_node_values(name: str, low: float = 0, high: float = 1) -> FloatArray | None:
        if not parts.has_part(f"{name}.bin"):
            return None
        return parts.read_array(name, "<f8", low, high, node_count)

    classes = require_strings(manifest["classes"])
    require_valid(classes and manifest["left"] in (None, *range(len(classes))))
    codes = parts.read_array("labels", "i1", -1, len(classes) - 1, node_count)
    layout = calls = features = test_project = None
    if manifest["spacing"] is not None:
        xy = parts.read_array("xy", "<f4").reshape(node_count, 2)
        require_valid(np.isfinite(xy).all() and require_number(manifest["spacing"]) > 0)
        layout = Layout(xy, manifest["spacing"], frozenset(read_node_set("pinned").tolist()))
    if manifest["durations"] is not None:
        records = parts.read_call_records("calls", node_count, require_type(manifest["summed"], bool))
        calls = CallRecords(records, bool(manifest["durations"]))
    if manifest["features"] is not None:
        features = require_strings(manifest["features"])
        require_valid(set(features) <= set(network.columns.columns))
    if manifest["other"] and not parts.prefix:
        test_project = decode_project(manifest["other"], parts.replace_prefix("other/"))
    settings, comparison = manifest["settings"], manifest["comparison"]
    excluded_ids = parts.read_table("excluded")["id"]
    require_valid(excluded_ids.dtype == pl.String and not excluded_ids.has_nulls())
    require_valid(require_type(manifest["edition"], int) in range(_MAX_DATA_VERSION))
    return Project(
        title=require_type(manifest["title"], str),
        network=network,
        labels=Labels(classes, codes, manifest["left"], read_node_values("given")),
        own_baselines=read_node_values("own_baselines"),
        churn_times=read_node_values("left_at", -np.inf, np.inf),
        activation_times=read_node_values("activated_at", -np.inf, np.inf),
        snapshots=_decode_snapshots(parts),
        schema=_decode_schema(manifest["schema"]),
        calls=calls,
        layout=layout,
        is_synthetic=require_type(manifest["synthetic"], bool),
        has_explicit_labels=require_type(manifest["labels_given"], bool),
        explicit_settings=frozenset(require_strings(manifest["chosen"])),
        non_customers=read_node_set("outsiders"),
        seed_nodes=read_node_set("starters"),
        pinned_seed_nodes=read_node_set("pinned_starters"),
        pinned_spread=_decode_pinned_options(manifest["pinned_spread"]),
        hidden_nodes=read_node_set("hidden"),
        is_revealed=require_type(manifest["revealed"], bool),
        added_to_plan=read_node_set("added_to_plan"),
        dropped_from_plan=read_node_set("dropped_from_plan"),
        excluded_ids=excluded_ids,
        exclusion_rules=require_strings(manifest["exclusions"]),
        campaigns=tuple(
            _decode_campaign(values, parts.read_table(f"campaign-{index}"))
            for index, values in enumerate(require_type(manifest["campaigns"], list))
        ),
        data_version=manifest["edition"],
        file_x=read_node_values("file_x", -np.inf, np.inf),
        file_y=read_node_values("file_y", -np.inf, np.inf),
        previous_risk=read_node_values("earlier_risk"),
        previous_end_time=_decode_timestamp(manifest["earlier_end"]),
        edited_nodes=read_node_set("edited"),
        import_options=_decode_import_options(manifest["reading"]),
        service_numbers=require_strings(manifest["services"]),
        features=features,
        listed_columns=require_strings(manifest["listed_columns"]),
        test_project=test_project,
        comparison=None if comparison is None else _decode_comparison(comparison, parts, network),
        spread=SpreadOptions(**settings["spread"]),
        infer=InferOptions(**settings["infer"]),
        evaluate=EvaluateOptions(**settings["evaluate"]),
        time=TimeOptions(**settings["time"]),
        economics=ProfitOptions(**settings["economics"]),
        act=ActOptions(**settings["act"]),
        call_options=CallOptions(**settings["call_options"]),
        random=RandomOptions(**settings["random"]),
        layout_options=LayoutOptions(**settings["layout"]),
    )


def _encode_schema(schema: Schema) -> Manifest:
    def encode_columns(columns: tuple[ColumnSchema, ...]) -> list[Manifest]:
        return [
            {"name": column.name, "type": column.type.value, "role": column.role.value, "evidence": column.evidence}
            for column in columns
        ]

    return {
        "ties": encode_columns(schema.edge_columns),
        "members": encode_columns(schema.node_columns),
        "churn": {"ignored_types": schema.churn.ignored_types, "inactivity_days": schema.churn.inactivity_days},
        "tie_files": list(map(str, schema.edge_paths)),
        "member_files": list(map(str, schema.node_paths)),
        "confirmed": schema.is_confirmed,
    }


def _decode_schema(values: Manifest) -> Schema:
    def decode_columns(columns: Any) -> tuple[ColumnSchema, ...]:
        return tuple(
            ColumnSchema(
                require_type(column["name"], str),
                ColumnType(column["type"]),
                Role(column["role"]),
                require_type(column["evidence"], str),
            )
            for column in require_type(columns, list)
        )

    churn = values["churn"]
    inactivity_days = None if churn["inactivity_days"] is None else require_number(churn["inactivity_days"])
    return Schema(
        edge_columns=decode_columns(values["ties"]),
        node_columns=decode_columns(values["members"]),
        churn=ChurnDefinition(require_strings(churn["ignored_types"]), inactivity_days),
        edge_paths=tuple(map(Path, require_strings(values["tie_files"]))),
        node_paths=tuple(map(Path, require_strings(values["member_files"]))),
        is_confirmed=require_type(values["confirmed"], bool),
    )


def _decode_import_options(values: Manifest) -> ImportOptions:
    overrides: Manifest = {key: require_strings(values.get(key, [])) for key in ("feature_columns", "ignored_columns")}
    overrides["column_types"] = tuple(
        (require_type(name, str), ColumnType(type_name).value) for name, type_name in values.get("column_types", [])
    )
    return ImportOptions(**values | overrides)


def _decode_snapshots(parts: PartReader) -> pl.DataFrame | None:
    if not parts.has_part("snapshots.parquet"):
        return None
    snapshots = parts.read_table("snapshots", limits.CALLS)
    require_valid(snapshots["(snapshot time)"].dtype == pl.Float64 and not snapshots["(snapshot time)"].has_nulls())
    require_valid(set(snapshots.drop("(snapshot time)").dtypes) == {pl.String} and "(line id)" in snapshots)
    return snapshots


def _decode_pinned_options(values: Manifest | None) -> SpreadOptions | None:
    return None if values is None else SpreadOptions(**values)


def _decode_timestamp(value: Any) -> float | None:
    return None if value is None else require_number(value)


def _decode_network(manifest: Manifest, parts: PartReader) -> Network:
    """Read the nodes and edges. The edges must be unique and sorted, with source < target."""
    nodes = parts.read_table("members")
    require_valid(set(nodes.dtypes) == {pl.String} and not nodes["id"].has_nulls())
    require_valid(nodes["id"].n_unique() == len(nodes) and manifest["mapping"] in WEIGHT_MAPPINGS)
    columns = parts.read_table("columns") if parts.has_part("columns.parquet") else pl.DataFrame()
    require_valid(len(columns) == len(nodes) or not columns.width)
    sources = parts.read_array("first", "<i4", 0, len(nodes) - 1)
    targets = parts.read_array("second", "<i4", 0, len(nodes) - 1, len(sources))
    require_valid((sources < targets).all())
    require_valid((np.diff(sources.astype(np.int64) << 32 | targets) > 0).all())
    max_weight = float(np.finfo(float).max) if manifest["amounts"] else 1
    forward = backward = parts.read_array("forward", "<f8", 0, max_weight, len(sources))
    if parts.has_part("backward.bin"):
        backward = parts.read_array("backward", "<f8", 0, max_weight, len(sources))
    edges = EdgeList(sources, targets, forward, backward, bool(manifest["amounts"]))
    names = nodes.get_column("name", default=None)
    roles = _decode_import_options(manifest["reading"]).network_roles
    return Network(nodes["id"], edges, columns, names, manifest["mapping"], roles)


def _encode_campaign(campaign: Campaign) -> Manifest:
    parameters = campaign.parameters
    return {
        "edition": campaign.data_version,
        "terms": parameters
        and {
            "control": parameters.control_fraction,
            "offer": parameters.offer,
            "contact": parameters.contact,
            "made_at": parameters.created_at,
            "horizon": parameters.horizon_days,
        },
    }


def _decode_campaign(values: Manifest, customers: pl.DataFrame) -> Campaign:
    optional_types = {name: dtype for name, dtype in _OPTIONAL_CAMPAIGN_TYPES.items() if name in customers}
    require_valid(customers.schema == pl.Schema({**_CAMPAIGN_SCHEMA, **optional_types}))
    require_valid(not any(customers.null_count().row(0)))
    parameters = None
    if (stored_parameters := values["terms"]) is not None:
        parameters = CampaignParameters(
            control_fraction=require_number(stored_parameters["control"]),
            offer=require_number(stored_parameters["offer"]),
            contact=require_number(stored_parameters["contact"]),
            created_at=_decode_timestamp(stored_parameters["made_at"]),
            horizon_days=require_number(stored_parameters["horizon"]),
        )
    return Campaign(require_type(values["edition"], int), customers, parameters)


def _encode_comparison(comparison: Comparison, parts: PartWriter) -> Manifest:
    """Write a row for each node scored in each repeat, and return the scalar values."""
    labels, homophily = comparison.visible_labels, comparison.homophily
    tables = [
        pl.DataFrame({"member": repeat.nodes, "code": repeat.codes} | repeat.probabilities)
        for repeat in comparison.repeats
    ]
    numbered = [table.with_columns(repeat=index) for index, table in enumerate(tables)]
    parts.write_table("comparison", pl.concat(numbered))
    parts.write_array("compared_labels", "i1", None if labels is None else labels.codes)
    return {
        "design": comparison.design,
        "description": comparison.description,
        "columns": comparison.columns,
        "fingerprint": comparison.fingerprint,
        "classes": comparison.classes,
        "of_interest": comparison.positive_class,
        "methods": comparison.methods,
        "homophily": {
            "of_class": homophily.class_name,
            "connectance": homophily.connectance,
            "dyadicity": homophily.dyadicity,
            "heterophilicity": homophily.heterophilicity,
        },
        "shuffled": comparison.is_shuffled,
        "warnings": comparison.warnings,
        "shown_left": labels and labels.churn_class,
    }


def _decode_comparison(values: Manifest, parts: PartReader, network: Network) -> Comparison:
    """Rebuild the comparison that `_encode_comparison` wrote, validating every index."""
    classes, methods = require_strings(values["classes"]), require_strings(values["methods"])
    table = parts.read_table("comparison", limits.CALLS)
    labels = None
    if parts.has_part("compared_labels.bin"):
        codes = parts.read_array("compared_labels", "i1", -1, len(classes) - 1, network.size)
        require_valid(values["shown_left"] in (None, *range(len(classes))))
        labels = Labels(classes, codes, values["shown_left"])
    max_node = limits.NODES.maximum if labels is None else network.size - 1
    require_valid(len(table) and set(BASELINES) <= set(methods) <= set(METHODS))
    require_valid(require_type(values["of_interest"], int) in range(len(classes)))
    require_valid(is_in_range(table["code"].to_numpy(), 0, len(classes) - 1))
    require_valid(is_in_range(table["member"].to_numpy(), 0, max_node))
    repeats = tuple(
        RepeatPredictions(
            rows["member"].to_numpy(),
            rows["code"].to_numpy(),
            {name: rows[name].to_numpy().reshape(len(rows), len(classes)) for name in methods},
        )
        for rows in table.partition_by("repeat")
    )
    homophily = values["homophily"]
    return Comparison(
        design=require_type(values["design"], str),
        description=require_type(values["description"], str),
        classes=classes,
        positive_class=values["of_interest"],
        repeats=repeats,
        visible_labels=labels,
        homophily=Homophily(
            require_type(homophily["of_class"], str),
            float(homophily["connectance"]),
            float(homophily["dyadicity"]),
            float(homophily["heterophilicity"]),
        ),
        is_shuffled=require_type(values["shuffled"], bool),
        columns=require_type(values["columns"], str),
        warnings=require_strings(values["warnings"]),
        fingerprint=require_type(values["fingerprint"], str),
    )
