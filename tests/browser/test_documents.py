from playwright.sync_api import expect

from tests.support.browser import check_accessibility, get_button, select_menu_item
from tests.support.server import wait_until

MARKUP = "<img src=x onerror=alert(1)>.txt"


def drop_path(target, path):
    """As from the file manager. Only the browser itself can make a drop that holds a folder."""
    box, session = target.bounding_box(), target.page.context.new_cdp_session(target.page)
    dragged = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        event = {"type": step, "x": box["x"] + 5, "y": box["y"] + 5, "data": dragged}
        session.send("Input.dispatchDragEvent", event)


def test_an_upload_with_the_name_of_another_document_asks_first(page, site, tmp_path, expected_errors):
    expected_errors.append("Failed to load resource")  # the conflict
    site.add_document("minutes.txt", "The gate code is 4417")
    path = tmp_path / "minutes.txt"
    path.write_text("Vans are blue")
    page.goto("/documents/")

    def upload_and_choose(choice):
        drop_path(page.get_by_text("Drop files or folders here"), path)
        expect(page.get_by_text("1 file has the name of an existing document")).to_be_visible()
        assert site.http.get("documents/minutes.txt/file").text == "The gate code is 4417"
        get_button(page, choice).click()

    upload_and_choose("Skip")
    upload_and_choose("Keep both")
    expect(page.get_by_text("minutes (2).txt")).to_be_visible()
    with page.expect_response(lambda response: response.status == 202) as upload:
        upload_and_choose("Replace")
    assert upload.value.json()["replaced"]
    for name in ("minutes.txt", "minutes (2).txt"):
        site.call("DELETE", f"documents/{name}")


def test_a_folder_is_dropped_into_a_collection_then_searched_moved_and_deleted(
    page, site, tmp_path, expected_errors
):
    expected_errors.append("Failed to load resource")  # the film is refused
    for name, text in {
        "north/rules.txt": "Forklifts are serviced every spring.",
        "south/rules.txt": "Pallets are stacked four high.",
        MARKUP: "Visitors sign in at the gate.",
        "torn.pdf": "%PDF-1.7 and no more",
        "party.mp4": "not a document",
    }.items():
        path = tmp_path / "depots" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    page.goto("/documents/")
    get_button(page, "New collection").click()
    page.get_by_role("dialog").get_by_label("Name").fill("safety")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="safety")).to_be_visible()
    drop_path(page.get_by_text("Drop files or folders here"), tmp_path / "depots")
    expect(page.get_by_role("alert").filter(has_text="1 file was not added")).to_contain_text("party.mp4")
    rows = page.get_by_role("listitem")
    expect(rows.filter(has_text="Ready")).to_have_count(3, timeout=60_000)
    expect(rows.filter(has_text=MARKUP)).to_be_visible()
    corrupt_row = rows.filter(has_text="torn.pdf")
    expect(corrupt_row).to_contain_text("Failed", timeout=60_000)
    expect(corrupt_row).to_contain_text(site.call("GET", "documents/torn.pdf")["error"])
    check_accessibility(page)
    with page.expect_response("**/retry") as retried:
        get_button(page, "Retry torn.pdf").click()
    assert retried.value.ok

    select_menu_item(page, f"Options for {MARKUP}", "Move")
    page.get_by_role("dialog").get_by_label("Collection").fill("gate")
    page.keyboard.press("Enter")
    expect(get_button(page, "gate 1")).to_be_visible()
    get_button(page, "gate 1").click()
    get_button(page, "Delete the collection gate").click()
    get_button(page.get_by_role("dialog"), "Delete").click()
    expect(page.get_by_role("heading", name="All documents")).to_be_visible()

    page.get_by_role("tab", name="Search").click()
    page.get_by_label("Words or a question").fill("forklifts serviced")
    page.keyboard.press("Enter")
    expect(rows.first.locator("mark")).to_have_text(["Forklifts", "serviced"])
    get_button(rows.first, "rules.txt").click()
    expect(page.get_by_role("dialog")).to_contain_text("Forklifts are serviced every spring.")
    page.keyboard.press("Escape")

    page.get_by_role("tab", name="Files").click()
    get_button(page, "safety 3").click()
    page.get_by_label("Select all").check()
    get_button(page, "Delete").click()
    assert len(site.call("GET", "documents", params={"collection": "safety"})) == 3
    get_button(page.get_by_role("dialog", name="Delete 3 documents?"), "Delete").click()
    expect(page.get_by_text("This collection is empty")).to_be_visible()
    assert {"safety", "gate"}.isdisjoint(item["name"] for item in site.call("GET", "collections"))


def test_searching_again_gives_fresh_hits(page, site):
    first = site.add_document("gate-north.txt", "The turnstile at the north gate is oiled in May.")
    page.goto("/documents/?tab=search")
    page.get_by_label("Words or a question").fill("turnstile oiled")
    get_button(page, "Search").click()
    expect(get_button(page, "gate-north.txt")).to_be_visible()

    second = site.add_document("gate-south.txt", "The turnstile at the south gate is oiled in June.")
    site.call("DELETE", f"documents/{first['id']}")
    get_button(page, "Search").click()
    expect(get_button(page, "gate-south.txt")).to_be_visible()
    expect(get_button(page, "gate-north.txt")).to_have_count(0)
    site.call("DELETE", f"documents/{second['id']}")


def test_disconnecting_an_uploaded_spreadsheet_removes_its_file(page, site):
    document_id = site.add_document("tolls.csv", "road,fee\nA1,5\nM6,7\n")["id"]
    page.goto("/databases/?source=tolls&tab=about")
    get_button(page, "Disconnect").click()
    expect(page.get_by_role("dialog")).to_contain_text("The uploaded file")
    check_accessibility(page)
    get_button(page.get_by_role("dialog"), "Disconnect").click()
    expect(page.get_by_role("heading", name="Databases", exact=True)).to_be_visible()
    expect(page.get_by_role("link", name="tolls")).to_have_count(0)
    assert site.http.get(f"documents/{document_id}").status_code == 404


def test_a_text_file_is_decoded_again_in_the_chosen_encoding(page, site):
    site.call("POST", "documents", files={"file": ("rota.txt", "Zoë has the depot key".encode("cp1252"))})
    wait_until(lambda: site.call("GET", "documents/rota.txt")["status"] == "complete")
    page.goto("/documents/")

    select_menu_item(page, "Options for rota.txt", "Change encoding")
    page.get_by_label("Text encoding").select_option("cp1251")
    get_button(page, "Read it").click()

    wait_until(lambda: "Zoл" in str(site.call("POST", "search", json={"query": "depot key"})), seconds=30)
    site.call("DELETE", "documents/rota.txt")
