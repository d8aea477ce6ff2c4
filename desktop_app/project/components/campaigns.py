"""A project's exported campaigns, exclusions and manual edits to the plan."""

from dataclasses import dataclass, field
from functools import partial

import polars as pl

from desktop_app.model.core.arrays import BoolArray, IndexArray, freeze_array, memoise_weakly
from desktop_app.model.core.timestamps import SECONDS_PER_DAY
from desktop_app.model.forecast.timeline import MIN_TIMESTAMP
from desktop_app.model.graph.network import Network
from desktop_app.model.retention.accounts import encode_accounts, expand_to_accounts
from desktop_app.project.components.monthly_updates import MonthlyUpdates
from desktop_app.project.components.network_data import declare_node_set

# A calendar month of records counts as a whole 30-day horizon, even in February.
MIN_HORIZON_FRACTION = 0.92


@dataclass(frozen=True)
class CampaignParameters:
    """The parameters that a campaign was planned with.

    `created_at` is the end time of the records at that point, or None for undated data.
    """

    control_fraction: float
    offer: float
    contact: float
    created_at: float | None
    horizon_days: float


@dataclass(frozen=True, eq=False)
class Campaign:
    """An exported contact list, planned on version `data_version` of the data.

    `customers` has the columns `id`, `is_control` and `by_hand`, and `risk` unless an earlier release
    stored it. With accounts, one line stands for each, and `other_lines` lists the ids of the rest that the offer
    covers. `parameters` is None for a list that was read from a file.
    """

    data_version: int
    customers: pl.DataFrame
    parameters: CampaignParameters | None = None

    @property
    def contact_count(self) -> int:
        return len(self.customers.filter(is_control=False))

    def is_in_arm(self, ids: pl.Series, control_arm: bool) -> BoolArray:
        """Return a mask of the `ids` in the control arm, or in the treatment arm if not `control_arm`."""
        arm_ids = self.customers.filter(is_control=control_arm)["id"]
        return ids.is_in(arm_ids.implode()).to_numpy()


@memoise_weakly
def _get_account_code_cache(network: Network) -> dict[str, IndexArray]:
    """Return the account codes of `network` by column, so that they keep their identity across edits."""
    return {}


@dataclass(frozen=True, eq=False, kw_only=True)
class CampaignState(MonthlyUpdates):
    """The exported campaigns, and the constraints on the next one.

    Attributes:
        excluded_ids: Ids that are never contacted, like the nodes that match `exclusion_rules`.
        listed_columns: The node columns that are added to output tables.
    """

    added_to_plan: IndexArray = declare_node_set()
    dropped_from_plan: IndexArray = declare_node_set()
    excluded_ids: pl.Series = field(default_factory=partial(pl.Series, "id", [], pl.String))
    exclusion_rules: tuple[str, ...] = ()
    campaigns: tuple[Campaign, ...] = ()
    listed_columns: tuple[str, ...] = ()

    @property
    def account_codes(self) -> IndexArray | None:
        """The account of each node, as `encode_accounts` gives it; None without an account column."""
        column = self.import_options.account
        if column not in self.network.columns:
            return None
        cache = _get_account_code_cache(self.network)
        if column not in cache:
            cache[column] = freeze_array(encode_accounts(self.network.columns[column], self.network.id_rank))
        return cache[column]

    def mask_arm(self, campaign: Campaign, control_arm: bool) -> BoolArray:
        """Return a mask of the lines whose account is in the control or the treatment arm of `campaign`."""
        return expand_to_accounts(campaign.is_in_arm(self.network.ids, control_arm), self.account_codes)

    @property
    def last_campaign(self) -> Campaign | None:
        """The latest campaign of an earlier data version, preferring one whose horizon has passed."""
        earlier = [campaign for campaign in self.campaigns if campaign.data_version < self.data_version]
        finished = [campaign for campaign in earlier if not self.is_running(campaign)]
        return next(reversed(finished or earlier), None)

    def is_running(self, campaign: Campaign) -> bool:
        """Return whether the dated records end before the horizon of `campaign` has passed."""
        parameters, end_time = campaign.parameters, self.end_time
        if parameters is None or parameters.created_at is None or end_time is None:
            return False
        has_dates = self.calls is not None or end_time >= MIN_TIMESTAMP
        return (
            has_dates
            and end_time - parameters.created_at < MIN_HORIZON_FRACTION * parameters.horizon_days * SECONDS_PER_DAY
        )

    @property
    def control_groups(self) -> list[pl.Series]:
        """The ids of each campaign's controls."""
        return [campaign.customers.filter("is_control")["id"] for campaign in self.campaigns]

    @property
    def current_campaign(self) -> Campaign | None:
        """The campaign that was exported from the current data version, if any."""
        return next((campaign for campaign in self.campaigns if campaign.data_version == self.data_version), None)
