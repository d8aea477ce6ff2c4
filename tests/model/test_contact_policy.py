"""Detection of policy columns, and evaluation of their cells. The names are model-written."""

from collections import Counter

import polars as pl
import pytest

from desktop_app.model.contact_policy import PolicyKind, barred_by, classify_name, load_vocabulary, normalise_term

OPT_OUT_NAMES = """DNCFlag, dnc, DND_status, isDNC, DNCFLAG, do_not_call, DoNotContact, DONOTCALL,
Don't call, do-not-email, no_call, NoCalls, no_sms, no_marketing, nocontact, opt_out, OptOutDate,
HasOptedOutOfEmail, marketingoptout, SMSOptOut, unsubscribed, unsubscribe_date, blacklisted,
suppression_flag, contact_blocked, stop_marketing, marketing_objection, consent_withdrawn,
consent_revoked_at, never_call, cannot_contact, exclude_from_marketing, TPS_registered,
contact_not_allowed, DoNotCall__c, Werbesperre, keine_Werbung, Werbewiderspruch, nicht_anrufen,
não_perturbe, nao_ligar, bloqueio_telemarketing, no_llamar, lista_robinson, ne_pas_contacter,
opposition_démarchage, non_contattare, bel_me_niet, не_звонить"""
CONSENT_NAMES = """GDPRConsent, consent, MarketingConsent, consent_date, consent_given, SMSConsent,
accepts_marketing, opt_in, OptedIn, emailoptin, contactable, is_marketable, ok_to_call, CanContact,
may_contact, allow_calls, contact_allowed, marketing_permission, agreed_to_marketing, SMSOk,
not_opted_out, Einwilligung, Werbeeinwilligung, Kontakt_erlaubt, consentimento_lgpd,
aceita_contato, acepta_publicidad, consentement, consenso_marketing, toestemming,
zgoda_marketingowa, buyer_accepts_marketing, happy_to_be_contacted"""
OTHER_NAMES = """no_calls_last_month, call_count, marketing_spend, no_of_calls, num_calls,
contact_no, phone_no, customer_no, call_duration, calls, contact, last_contact_date,
contact_channel, phone, email, PhoneService, no_phone_service, marketing_segment, campaign,
campaign_id, opt_out_rate, consent_form_id,
unsubscribe_count, days_since_opt_out, consent_version, consent_source, cookie_consent,
paperless_opt_in, option, optional_extras, adoption, optimal_plan, dropout, checkout, block, notes,
nominal, cancelled, may_calls_total, data_allowance, call_allowance, offer_accepted, credit_ok,
support_calls, CustomerCareCalls, RespondsToMailOffers, non_us_travel, kundennummer, Kontakt,
Werbekosten, ligacoes, id, ok, no"""


def split_names(names):
    return [name.strip() for name in names.split(",")]


@pytest.mark.parametrize(
    ("names", "expected"),
    [(OPT_OUT_NAMES, PolicyKind.OPT_OUT), (CONSENT_NAMES, PolicyKind.CONSENT), (OTHER_NAMES, None)],
    ids=["opt-out", "consent", "other"],
)
def test_column_names_are_classified(names, expected):
    assert [name for name in split_names(names) if classify_name(name) is not expected] == []


def test_name_terms_have_exactly_one_category():
    term_lists = load_vocabulary()["names"].values()
    counts = Counter(term for terms in term_lists for term in set(map(normalise_term, terms)))
    assert [term for term, count in counts.items() if count > 1] == []


@pytest.mark.parametrize(
    ("name", "barring_cells", "permitting_cells"),
    [
        ("opt_out", [1, 2, 3, 9, -1], [0, None]),
        ("dnc", [20260101, 20260102, 20260103, 20260104], [0, None]),
        ("no_call", [1.0, 2.0, 3.0, 4.0], [0.0, None]),
        ("DNCFlag", [True], [False, None]),
        ("dnc", ["Y", "x", "unknown", "#REF!", "No - by phone", "approved"], ["N", "0.0", "Nein"]),
        ("consent", [0, 2, -1, 99, None, 99991231], [1, 20260101]),
        ("consent_date", [0, None], [46_000, 1_767_225_600]),
        ("GDPRConsent", [False, None], [True]),
        (
            "consent",
            split_names(
                "rejected, pending, expired, unknown, No - by phone, not granted, yes - withdrawn,"
                "yes?, -1, 0, opted out, expired 2025-01-01, 1900-01-01, 0000-00-00, by phone, -,"
                "2025-01-01 withdrawn, #N/A, ✗"
            ),
            split_names(
                "Yes, TRUE, 1, 1.0, Granted, Opted-In, Sí, ja, oui, ✓, Yes - by phone, 2026-01-03,"
                "03/01/2026 10:15, 3 Jan 2026, 2026-01-03T10:15:00Z, yes (2026-01-03), да"
            ),
        ),
        ("preference", ["Do not contact", "DNC", "TPS"], ["No phone service", "not opted out", None]),
        ("ContactPreference", ["No calls", "VIP; no phone", "No"], ["Email", "No preference", "Calls"]),
        (
            "remark",
            split_names(
                "Do not call - complaint, Do not call (complaint), Opted out 2026-03-01, Do Not Contact; VIP,"
                "vip;do-not-call, 2026-03-01 opted out, DoNotCall, Don't call!, vip|DNC, Não perturbe (2026)"
            ),
            ["No calls", "12 Robinson Road", "not opted out", "vip;opt_out=no", "adopt outlet", "Do not know"],
        ),
        ("notes", [f"Opted out, ticket {index}" for index in range(60)], ["Robinson", None]),
        ("dnc", ["no?", "N/E", "ok?", "(n)"], [r"\N", "No.", "opted-in"]),
        ("MKT_PERM", ["N", r"\N"], ["Y"]),
        ("Telemarketing", ["No", None], ["Yes"]),
        ("donotbulkemail", ["Do Not Allow"], ["Allow"]),
        ("Deceased", ["Y"], ["N", None]),
        ("consent_required", ["Y"], ["N"]),
        ("DND_STATUS", ["Active"], ["Inactive"]),
        (
            "ConsentExpiryDate",
            ["2020-01-31", "31/01/2020", "soon", "43861"],
            ["2088-01-31 10:00", "31/01/2088", "3 Jan 2088", "20880131", "9999-12-31", "68000", None],
        ),
    ],
)
def test_cells_are_evaluated(name, barring_cells, permitting_cells):
    cells = [*barring_cells, *permitting_cells]
    is_barred = barred_by(pl.Series(name, cells))
    assert [cell for cell, barred in zip(cells, is_barred, strict=True) if barred] == barring_cells


@pytest.mark.parametrize("name", ["no_calls", "BlockedCalls", "no_sms"])
def test_an_ambiguous_name_is_a_policy_unless_its_values_are_counts(name):
    assert barred_by(pl.Series(name, [0, 3, 12, 57, 8])) is None
    assert barred_by(pl.Series(name, [0, 1, 2, None])).tolist() == [False, True, True, False]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("marketing", [0, 1, 0, 250]),
        ("marketing", ["Radio", "Web"]),
        ("Phone", ["Yes", "No"]),
        ("call_required", ["Y", "N"]),
        ("contract_expiry", ["2020-01-31"]),
    ],
)
def test_similar_columns_are_not_policies(name, cells):
    assert barred_by(pl.Series(name, cells)) is None
