"""The columns of a contact list that say how to reach a customer: phone numbers, addresses and the account."""

import re

import polars as pl

from desktop_app.model.core.arrays import memoise_weakly
from desktop_app.model.core.text import normalise_words
from desktop_app.model.graph.network import Network
from desktop_app.model.identifiers import contains_contact_details
from desktop_app.project.state import Project

# The whole header must match: the number of a referrer or an agent does not reach the customer.
_CONTACT_HEADER = re.compile(
    r"((customer|contact|primary|home|work|mobile|cell) )?"
    r"(msisdn|(tele|cell)?phone|tel|mobile|telefon[eo]?|celular|e ?mail)( (number|no|nr|address))?( \d)?"
)
_SAMPLE_SIZE = 200


@memoise_weakly
def _find_phone_and_email_columns(network: Network) -> tuple[str, ...]:
    return tuple(
        column.name
        for column in network.columns
        if _CONTACT_HEADER.fullmatch(normalise_words(column.name))
        and contains_contact_details(column.drop_nulls().head(_SAMPLE_SIZE).cast(pl.String))
    )


def find_contact_columns(project: Project) -> tuple[str, ...]:
    """Return the node columns with a customer's own phone number or e-mail address, and the account column."""
    account_columns = () if project.account_codes is None else (project.import_options.account,)
    return (*_find_phone_and_email_columns(project.network), *account_columns)
