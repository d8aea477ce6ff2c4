"""Random command sequences never list an excluded customer, mix the arms or lose a campaign."""

import errno
import random
from pathlib import Path
from unittest.mock import patch

import polars as pl
import pytest

from desktop_app import api
from desktop_app.cli.main import main
from tests.support.operator_simulation import OperatorSimulation

PROJECT_FILE = "p.churnscope"
HORIZON_DAYS = 30


class CampaignStateMachine:
    """Run commands, and track the excluded customers and exported lists in a reference model."""

    def __init__(self, random_seed):
        self.rng = random.Random(random_seed)
        self.simulation = OperatorSimulation("own", random_seed, 400)
        self.excluded = set()
        self.arms_by_day = {}
        self.batch_count = 0
        calls, customers = self.write_data()
        assert main(["export", *map(str, calls), "--members", str(customers), "-o", PROJECT_FILE]) == 0

    def write_data(self):
        self.batch_count += 1
        return self.simulation.write_files(Path(f"data-{self.batch_count}"), raw_format=True)

    def read_files(self):
        return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}

    def read_customers(self, path):
        return set(self.simulation.find_indices(pl.read_csv(path, infer_schema=False)["id"]))

    def run_command(self, *arguments):
        """Return whether the command succeeded. One that fails must change no file."""
        original_files = self.read_files()
        exit_code = main([*map(str, arguments)])
        assert exit_code == 0 or (exit_code == 2 and self.read_files() == original_files)
        return exit_code == 0

    def run_contacts(self, *flags):
        name = self.rng.choice(["list", f"list-{self.simulation.elapsed_days}"])
        budget, control_share = (self.rng.choice([10, 20, 30]), self.rng.choice([0.25, 0.25, 0.25, 0]))
        # An operator this small seldom has a validated forecast.
        flags = ("--baselines", "spread", "--budget", budget, "--control", control_share, "-o", f"{name}.csv", *flags)
        if not self.run_command("contacts", PROJECT_FILE, *flags):
            return None
        contacts = self.read_customers(f"{name}.csv")
        controls = self.read_customers(f"{name}.control-do-not-call.csv") if control_share else set()
        listed = contacts | controls
        assert not contacts & controls and not listed & self.excluded
        assert not self.simulation.opted_out[list(listed)].any()
        for day, (earlier_contacts, earlier_controls) in self.arms_by_day.items():
            if self.simulation.elapsed_days - day < HORIZON_DAYS - 3:
                assert not contacts & earlier_controls and not controls & earlier_contacts
        return contacts, controls

    def list_contacts(self):
        self.run_contacts()

    def export_campaign(self):
        if arms := self.run_contacts("--save", PROJECT_FILE):
            earlier_arms = self.arms_by_day.get(self.simulation.elapsed_days, (set(), set()))
            assert earlier_arms[0] <= arms[0] and earlier_arms[1] <= arms[1]
            self.arms_by_day[self.simulation.elapsed_days] = arms

    def fail_export(self):
        def replace_unless_list(path, target):
            if target.name.startswith("list") and "control" not in target.name:
                raise PermissionError(errno.EACCES, "Access is denied")
            return replace_file(path, target)

        replace_file = Path.replace
        with patch.object(Path, "replace", replace_unless_list):
            assert self.run_contacts("--save", PROJECT_FILE, "--force") is None

    def add_records(self):
        self.simulation.run_campaign([], acceptance=0, day_count=self.rng.choice([2, 30]))
        calls, customers = self.write_data()
        if self.rng.random() < 0.5:
            table = pl.read_csv(customers, infer_schema=False)
            table_with_nulls = table.with_columns(do_not_contact=None)
            self.rng.choice([table_with_nulls, table.drop("do_not_contact")]).write_csv(customers)
        update_flags = ("--add", *calls[-2:], "--members", customers)
        assert self.run_command("export", PROJECT_FILE, *update_flags, "-o", PROJECT_FILE)

    def exclude_customers(self):
        customers = self.rng.sample(range(self.simulation.customer_count), 40)
        pl.DataFrame({"phone": self.simulation.ids[customers]}).write_csv("excluded.csv")
        api.save(api.load(PROJECT_FILE, exclude_file="excluded.csv"), PROJECT_FILE)
        self.excluded |= set(customers)

    def save_first_data(self):
        is_saved = self.run_command("export", "data-1", "-o", PROJECT_FILE)
        assert is_saved == (not self.arms_by_day and not self.excluded and self.batch_count == 1)

    def check_campaigns(self):
        saved_arms = [
            tuple(
                set(self.simulation.find_indices(campaign.customers.filter(is_control=is_control)["id"]))
                for is_control in (False, True)
            )
            for campaign in api.load(PROJECT_FILE).campaigns
        ]
        assert saved_arms == list(self.arms_by_day.values())


@pytest.mark.parametrize("random_seed", [0, *(pytest.param(seed, marks=pytest.mark.soak) for seed in range(1, 5))])
def test_random_command_sequences_keep_the_invariants(random_seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    machine = CampaignStateMachine(random_seed)
    steps = [
        *[machine.export_campaign] * 7,
        *[machine.add_records] * 4,
        *[machine.list_contacts, machine.fail_export, machine.exclude_customers] * 2,
        machine.save_first_data,
    ]
    machine.rng.shuffle(steps)
    for step in steps:
        step()
        machine.check_campaigns()
    assert machine.arms_by_day
