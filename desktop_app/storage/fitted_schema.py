"""The stored names of the fitted results. They are a cache: any that is out of date is dropped on opening.

JSON has no NaN, so an unknown number is stored as null.
"""

import hashlib
import json
import zipfile
from typing import Any

import numpy as np

from desktop_app import __version__
from desktop_app.model.contagion.result import ContagionFit, ContagionVerdict, Control, Estimate, HazardCurve
from desktop_app.model.core.arrays import FloatArray, freeze_array
from desktop_app.model.core.limits import CALLS
from desktop_app.model.forecast.dataset import FeatureFamily, get_family_title
from desktop_app.model.forecast.forecast import Forecast
from desktop_app.model.forecast.reason_table import REASON_SCHEMA, ReasonTable
from desktop_app.model.forecast.reasons import ChurnDriver
from desktop_app.model.graph.network import Network
from desktop_app.project.components.fitted_results import FittedResults
from desktop_app.storage.archive_parts import (
    Manifest,
    PartReader,
    PartWriter,
    require_number,
    require_strings,
    require_type,
    require_valid,
)


def compute_archive_fingerprint(manifest: Manifest, archive: zipfile.ZipFile) -> str:
    """Return a SHA-256 of the program's version, `manifest` and the CRC-32 of each part that it lists."""
    values = {key: value for key, value in manifest.items() if key != "fitted_fingerprint"}
    checksums = [archive.getinfo(name).CRC for name in manifest["parts"]]
    return hashlib.sha256(json.dumps([__version__, values, checksums], default=np.generic.item).encode()).hexdigest()


def encode_results(results: FittedResults, parts: PartWriter) -> Manifest:
    return {
        "forecast": results.forecast and _encode_forecast(results.forecast, parts),
        "contagion": results.contagion and _encode_contagion(results.contagion),
    }


def decode_results(values: Manifest, parts: PartReader, network: Network) -> FittedResults:
    return FittedResults(
        None if values["forecast"] is None else _decode_forecast(values["forecast"], parts, network),
        None if values["contagion"] is None else _decode_contagion(values["contagion"]),
    )


def _encode_number(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _decode_number(value: Any) -> float:
    return np.nan if value is None else require_number(value)


def _encode_forecast(forecast: Forecast, parts: PartWriter) -> Manifest:
    parts.write_array("forecast_risk", "<f8", forecast.risk)
    parts.write_table("forecast_reasons", forecast.reasons.rows)
    return {
        "description": forecast.description,
        "validation": forecast.validation_text,
        "validated": forecast.is_validated,
        "auc": _encode_number(forecast.holdout_auc),
        "holdout": forecast.holdout_text,
        "drivers": [
            {
                "column" if isinstance(driver.family, str) else "family": get_family_title(driver.family),
                "auc_gain": _encode_number(driver.auc_gain),
                "significant": bool(driver.is_significant),
            }
            for driver in forecast.drivers
        ],
    }


def _decode_forecast(values: Manifest, parts: PartReader, network: Network) -> Forecast:
    reason_rows = parts.read_table("forecast_reasons", CALLS)
    require_valid(reason_rows.schema == REASON_SCHEMA and not any(reason_rows.null_count().row(0)))
    return Forecast(
        risk=freeze_array(parts.read_array("forecast_risk", "<f8", 0, 1, network.size)),
        description=require_type(values["description"], str),
        validation_text=require_type(values["validation"], str),
        is_validated=require_type(values["validated"], bool),
        holdout_auc=_decode_number(values["auc"]),
        holdout_text=require_type(values["holdout"], str),
        drivers=[
            ChurnDriver(
                require_type(driver["column"], str) if "column" in driver else FeatureFamily(driver["family"]),
                _decode_number(driver["auc_gain"]),
                require_type(driver["significant"], bool),
            )
            for driver in values["drivers"]
        ],
        reasons=ReasonTable(reason_rows),
        id_order=network.id_order,
    )


def _encode_estimate(estimate: Estimate) -> list[float | None]:
    return [_encode_number(estimate.beta), _encode_number(estimate.margin)]


def _decode_estimate(values: Any) -> Estimate:
    return Estimate(*map(_decode_number, require_type(values, list)))


def _encode_contagion(fit: ContagionFit) -> Manifest:
    curve = fit.curve
    return {
        "finding": fit.verdict.value,
        "explanation": fit.explanation,
        "churn_rate": _encode_number(fit.churn_rate),
        "estimate": _encode_estimate(fit.estimate),
        "window": fit.window_horizons,
        "stages": {control.value: _encode_estimate(estimate) for control, estimate in fit.stages},
        "placebo": _encode_estimate(fit.placebo),
        "account_effect": fit.account_effect and _encode_estimate(fit.account_effect),
        "controlled": fit.controlled,
        "uncontrolled": fit.uncontrolled,
        "in_horizon": fit.in_horizon_fraction,
        "curve": curve
        and {
            "points": [
                list(map(_encode_number, point)) for point in zip(curve.elapsed, curve.risk, curve.margin, strict=True)
            ],
            "unexposed": curve.unexposed_risk,
            "long_term": curve.long_term_risk,
        },
    }


def _decode_contagion(values: Manifest) -> ContagionFit:
    return ContagionFit(
        verdict=ContagionVerdict(values["finding"]),
        explanation=require_type(values["explanation"], str),
        churn_rate=_decode_number(values["churn_rate"]),
        estimate=_decode_estimate(values["estimate"]),
        window_horizons=require_type(values["window"], int),
        stages=tuple((Control(name), _decode_estimate(estimate)) for name, estimate in values["stages"].items()),
        placebo=_decode_estimate(values["placebo"]),
        account_effect=None if values["account_effect"] is None else _decode_estimate(values["account_effect"]),
        controlled=require_strings(values["controlled"]),
        uncontrolled=require_strings(values["uncontrolled"]),
        in_horizon_fraction=require_number(values["in_horizon"]),
        curve=None if values["curve"] is None else _decode_curve(values["curve"]),
    )


def _decode_curve(values: Manifest) -> HazardCurve:
    points: FloatArray = np.array([list(map(_decode_number, point)) for point in values["points"]], float)
    elapsed, risk, margin = points.T
    return HazardCurve(elapsed, risk, margin, require_number(values["unexposed"]), require_number(values["long_term"]))
