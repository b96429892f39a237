"""The standalone page of the concept map, in Chromium."""

import pytest
from playwright.sync_api import expect

from paperwire.reports.concept_map import render_page
from tests.browsers import browser, page, phone  # noqa: F401
from tests.classifier.concept_map.corpora import collect_concepts, make_corpus

pytestmark = pytest.mark.browser

MARKUP = "</script><!--<script><img src=x onerror=alert(1)> $data"


@pytest.fixture
def open_map(page, tmp_path):  # noqa: F811
    def open_tree(tree, target_page=page):
        (tmp_path / "map.html").write_text(render_page(tree), encoding="utf-8")
        target_page.goto((tmp_path / "map.html").as_uri())
        return target_page

    return open_tree


def get_tile(map_page, name):
    return map_page.get_by_role("group", name="Map").get_by_role("button", name=name)


def get_red_minus_blue(locator):
    return locator.evaluate("""tile => {
        const context = document.createElement("canvas").getContext("2d");
        context.fillStyle = getComputedStyle(tile).backgroundColor;
        context.fillRect(0, 0, 1, 1);
        const [red, , blue] = context.getImageData(0, 0, 1, 1).data;
        return red - blue;
    }""")


def find_community(tree, concept_label):
    return next(child for child in tree.children if concept_label in collect_concepts(child))


def test_zoom_in_to_a_concept_and_out_by_the_breadcrumbs(open_map, tree):
    map_page, community = open_map(tree), find_community(tree, "coral reef")
    get_tile(map_page, community.label).click()
    expect(map_page.locator(".cm-breadcrumbs li")).to_have_text([tree.label, community.label])
    expect(map_page.locator(".cm-tile")).to_have_count(len(community.children))

    get_tile(map_page, "coral reef").click()
    concept = collect_concepts(tree)["coral reef"]
    expect(map_page.locator("blockquote").first).to_contain_text("".join(concept.examples[0].text))
    expect(map_page.locator(".cm-panel")).to_contain_text(tree.sources[concept.papers[0]].id)

    map_page.get_by_role("navigation").get_by_role("button", name=tree.label).click()
    expect(map_page.locator(".cm-tile")).to_have_count(len(tree.children))


def test_reload_and_back_restore_the_zoom_and_concept(open_map, tree):
    map_page, community = open_map(tree), find_community(tree, "coral reef")
    get_tile(map_page, community.label).click()
    get_tile(map_page, "coral reef").click()
    map_page.reload()
    expect(map_page.locator("h2")).to_have_text("coral reef")
    map_page.go_back()
    expect(map_page.locator("h2")).to_have_text(community.label)


def test_search_and_navigation_by_keyboard(open_map, tree):
    map_page = open_map(tree)
    map_page.keyboard.press("/")
    map_page.keyboard.type("zzz")
    expect(map_page.locator("h2")).to_have_text("No concept found")
    map_page.get_by_role("searchbox").fill("ACCRETION-d")
    expect(map_page.locator("h2")).to_have_text("1 concept found")
    map_page.keyboard.press("Enter")
    expect(map_page.locator("h2")).to_have_text("accretion disk")
    expect(get_tile(map_page, "accretion disk")).to_be_focused()

    map_page.keyboard.press("Escape")
    map_page.keyboard.press("Escape")
    expect(get_tile(map_page, find_community(tree, "accretion disk").label)).to_be_focused()
    map_page.locator(".cm-tile").first.focus()
    map_page.keyboard.press("ArrowRight")
    expect(map_page.locator(".cm-tile").nth(1)).to_be_focused()
    map_page.keyboard.press("Enter")
    expect(map_page.locator(".cm-breadcrumbs li")).to_have_count(2)


def test_markup_in_the_input_stays_text(open_map, build_map):
    papers = make_corpus()
    for paper in papers:
        paper.id += MARKUP
        paper.title += " &lt;b&gt;bold&lt;/b&gt;"
        paper.url = "javascript:alert(1)"
    tree = build_map(papers)
    concept = collect_concepts(tree)["coral reef"]
    # Text cleaning removes some markup, so it is also inserted into each field that the page displays.
    concept.label += MARKUP
    concept.examples[0].text = (MARKUP, MARKUP, MARKUP)
    tree.sources[concept.papers[0]].title = MARKUP

    map_page = open_map(tree)
    map_page.get_by_role("searchbox").fill("<img src=x")
    map_page.keyboard.press("Enter")
    expect(map_page.locator("h2")).to_have_text("coral reef" + MARKUP)
    expect(map_page.locator("blockquote").first).to_contain_text(MARKUP * 3)
    expect(map_page.locator(".cm-panel")).to_contain_text(f"{MARKUP} {tree.sources[concept.papers[0]].id}")
    expect(map_page.locator("img, b, a")).to_have_count(0)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_hue_shows_the_polarity(open_map, tree, scheme):
    map_page = open_map(tree)
    map_page.emulate_media(color_scheme=scheme)
    positive, neutral, negative = (
        get_red_minus_blue(get_tile(map_page, find_community(tree, label).label))
        for label in ("rye flour", "coral reef", "central bank")
    )
    assert positive < -80
    assert abs(neutral) < 15
    assert negative > 80


def test_colours_in_a_community_count_only_its_internal_links(open_map, build_map):
    tree = build_map(make_corpus())
    flour, bank = collect_concepts(tree)["rye flour"], collect_concepts(tree)["central bank"]
    flour.tally = (500, 0, 0)
    tree.links.append((flour.id, bank.id, 0.5, 500, 0, 0))
    map_page = open_map(tree)
    map_page.get_by_role("searchbox").fill("rye flour")
    assert get_red_minus_blue(map_page.locator(".cm-swatch")) > 80
    map_page.keyboard.press("Enter")
    assert get_red_minus_blue(get_tile(map_page, "rye flour")) < -80


def test_tiles_fill_a_phone_screen_without_overflow(open_map, phone, tree):  # noqa: F811
    open_map(tree, phone)
    assert phone.evaluate("document.documentElement.scrollWidth") <= 360
    container = phone.locator(".cm-tiles").bounding_box()
    boxes = [tile.bounding_box() for tile in phone.locator(".cm-tile").all()]
    area = sum(box["width"] * box["height"] for box in boxes)
    assert area == pytest.approx(container["width"] * container["height"], 0.01)


def test_tapping_a_concept_scrolls_to_its_details(open_map, phone, tree):  # noqa: F811
    open_map(tree, phone)
    get_tile(phone, find_community(tree, "coral reef").label).tap()
    get_tile(phone, "coral reef").tap()
    expect(phone.locator("h2")).to_be_in_viewport()
    expect(phone.locator("blockquote").first).to_be_in_viewport(ratio=1)


def test_theme_can_be_switched(open_map, tree):
    map_page = open_map(tree)
    map_page.get_by_role("button", name="Light or dark").click()
    expect(map_page.locator("body")).to_have_css("background-color", "rgb(20, 23, 27)")
