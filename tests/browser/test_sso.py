"""Single sign-on against npm's `oidc-provider`. It is on `localhost`, so its redirects are cross-site."""

import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from insightflow.settings.sso import SsoSettings
from tests.support.browser import check_accessibility, fill_fields, get_button
from tests.support.postgres import find_free_port

pytestmark = pytest.mark.integration

SCRIPT = Path(__file__).with_name("oidc-provider.mjs")
INSTALL_DIRECTORY = Path(__file__).parents[2] / ".tools/oidc-provider"


@pytest.fixture
def issuer(site):
    port = find_free_port()
    command = ["node", SCRIPT, INSTALL_DIRECTORY, str(port), f"{site.url}/sso/"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert "listening\n" in process.stdout
            yield f"http://localhost:{port}"
        finally:
            process.kill()
    site.call("PATCH", "settings", json={"values": dict.fromkeys(SsoSettings.model_fields)})


def test_admin_sets_up_single_sign_on_and_a_colleague_signs_in(site, browser, page, issuer):
    page.goto("/settings/?tab=sso")
    fields = {
        "Issuer URL": issuer,
        "Client ID": "insightflow",
        "Client secret": "wrong",
        "Allowed domains": "sso.test",
        "Role claim": "roles",
        "Approver values": "lead",
    }
    fill_fields(page, fields)
    page.get_by_label("Allow password sign-in").uncheck()
    for secret, expected in (("wrong", "invalid_client"), ("a secret+/=", "publishes signing keys")):
        fill_fields(page, {"Client secret": secret})
        get_button(page, "Save").click()
        expect(page.get_by_label("Client secret", exact=True)).to_have_value("")
        get_button(page, "Test the connection").click()
        expect(page.get_by_text(expected)).to_be_visible()
    check_accessibility(page)

    # Not `new_page`, which fails a test that requests another origin.
    with browser.new_context(base_url=site.url) as context:
        colleague = context.new_page()
        colleague.goto("/account/")
        expect(colleague.get_by_text("Sign in as the owner")).to_be_visible()
        check_accessibility(colleague)
        get_button(colleague, "Continue with single sign-on").click()
        colleague.get_by_text("Deny").click()
        expect(colleague.get_by_text("access_denied")).to_be_visible()

        get_button(colleague, "Back to sign-in").click()
        get_button(colleague, "Continue with single sign-on").click()
        colleague.get_by_text("Allow").click()
        expect(colleague).to_have_url(f"{site.url}/account/")
        expect(colleague.get_by_text("Role: Approver")).to_be_visible()
        expect(colleague.get_by_text("None. You use single sign-on.")).to_be_visible()
    site.call("DELETE", "people/dana@sso.test")
