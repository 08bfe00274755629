"""Who may read and who may change at each URL. It is written by hand, apart from the views, so that it can disagree."""

from typing import NamedTuple

NOBODY = frozenset()
ADMINISTRATORS = frozenset({"administrator"})  # whose role here is auditor
LEADS = frozenset({"lead"})
UPLOADERS = LEADS | {"analyst"}
SIGNED_IN = UPLOADERS | ADMINISTRATORS | {"auditor"}
ANYONE = SIGNED_IN | {"anonymous"}


class Rule(NamedTuple):
    read: frozenset
    write: frozenset = NOBODY
    scope: str = "write"  # what a token needs to write


def _each(names, *rule):
    return dict.fromkeys(names.split(), Rule(*rule))


def _api(names, *rule):
    return {f"api:{name}": found for name, found in _each(names, *rule).items()}


RULES = {
    **_each("login password_reset password_reset_confirm", ANYONE, ANYONE),
    **_each("oidc_login oidc_callback", ANYONE),
    **_each("password_change tokens verify prior_from_figures", SIGNED_IN, SIGNED_IN),
    **_each("logout revoke_token", NOBODY, SIGNED_IN),
    **_each("users user", ADMINISTRATORS, ADMINISTRATORS),
    **_each("user_password", NOBODY, ADMINISTRATORS),
    **_each("metrics", ADMINISTRATORS),
    **_each("home model version review job log history history_returns compare evidence_pack evidence_zip", SIGNED_IN),
    **_each("tests test export_tests test_template prior lift_table export_version budget planned_test", SIGNED_IN),
    **_each("plan aliases", SIGNED_IN, UPLOADERS),
    **_each("queue members policy geo_shares conversions split_rules", SIGNED_IN, LEADS),
    **_each("upload_model preview_model upload_tests new_test correct_test start_cycle", UPLOADERS, UPLOADERS),
    **_each("withdraw_test start_refit cancel_job retry_job comment", NOBODY, UPLOADERS),
    **_each("revise", LEADS, LEADS),
    **_each("decide tick assign", NOBODY, LEADS),
    **_api("schema docs me model production versions version record admission test jobs job queue", SIGNED_IN),
    **_api("decisions prior lift_table export_tests export_version next_tests log export_log head", SIGNED_IN),
    **_api("lineage production_changes production_on comparison evidence_pack", SIGNED_IN),
    **_api("budget", SIGNED_IN, SIGNED_IN, "read"),
    **_api("prior_from_figures verifications", NOBODY, SIGNED_IN, "read"),
    **_api("models tests plans comments", SIGNED_IN, UPLOADERS),
    **_api("model_preview test_preview correct_test withdraw_test cycles dry_run refit", NOBODY, UPLOADERS),
    **_api("cancel_job retry_job aliases", NOBODY, UPLOADERS),
    **_api("forecasts", NOBODY, UPLOADERS, "read"),
    **_api("checklist policy", SIGNED_IN, LEADS, "review"),
    **_api("registry", SIGNED_IN, UPLOADERS, "review"),
    **_api("assignee confirm revise revision_preview revert", NOBODY, LEADS, "review"),
}
