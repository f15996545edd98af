from insightflow.auth.callers import OWNER
from insightflow.auth.repository.directory import (
    format_admin_contacts,
    get_user_names,
    has_other_users,
    list_users_with_role,
)
from insightflow.auth.tokens import TokenService
from insightflow.auth.users import UserService
from insightflow.schemas.people import NewPerson, PersonChange
from tests.support.people import insert_user


def test_only_users_who_can_sign_in_are_listed_as_admins_or_approvers(settings, store):
    tokens, people = TokenService(settings, store), UserService(settings, store)
    with store.read() as connection:
        assert not has_other_users(connection)
        assert format_admin_contacts(connection) == "whoever runs InsightFlow"
    ana, bo = insert_user(store, "Ana", "admin"), insert_user(store, "Bo", "admin")
    insert_user(store, "Cy", "approver")
    people.invite_user(OWNER, NewPerson(email="not.yet@example.com", role="admin"), "http://localhost")
    people.update_user(ana, bo.id, PersonChange(disabled=True))
    with store.read() as connection:
        assert has_other_users(connection)
        assert format_admin_contacts(connection) == "Ana (ana@example.com)"
        assert [each.email for each in list_users_with_role(connection, "approver")] == ["cy@example.com"]
        assert get_user_names(connection, [bo.id, "sample"]) == {bo.id: "Bo", "sample": "sample"}
    assert not tokens.get_caller(bo.id).is_active
    assert tokens.get_caller(bo.id).role == "member"
