import base64
import pickle
import re
from functools import partial
from xml.etree import ElementTree

import matplotlib as mpl
import pandas as pd
import pytest

from dcfsim.errors import InputError
from dcfsim.report.page import MAX_TABLE_ROWS, Chart, Listing, Page, Sheet, ShownFrame, cell
from dcfsim.report.style import agent_styles, figure, legend, svg

TEXT = "_<script>$\\frac{$ & \x1b日本"


def texts(image):
    return [
        element.text for element in ElementTree.fromstring(image).iter("{http://www.w3.org/2000/svg}text")
    ]


def awkward_page():
    fig, (axes,) = figure()
    axes.bar([TEXT], [1], label=TEXT)
    axes.set_ylabel(TEXT)
    legend(axes)
    table = Sheet(TEXT, pd.DataFrame({TEXT: [TEXT]}), TEXT)
    return Page(TEXT, TEXT, [Chart(TEXT, fig, TEXT), table, Listing(TEXT, TEXT)], TEXT)


def test_text_stays_text_in_the_page_and_its_figures():
    html = awkward_page().html()
    assert "<script" not in html
    (source,) = re.findall(r'(?:src|href)="([^"]*)"', html)
    image = base64.b64decode(source.removeprefix("data:image/svg+xml;base64,"))
    assert texts(image).count(TEXT.replace("\x1b", " ")) == 3  # tick, axis and legend


def test_log_axes_have_plain_numbers_and_settings_are_left_alone():
    before = dict(dict.items(mpl.rcParams))
    fig, (axes,) = figure()
    axes.semilogx([1, 1000], [0, 0])
    assert {"1", "10", "100", "1000"} <= set(texts(svg(fig)))
    assert dict(dict.items(mpl.rcParams)) == before


def test_a_log_axis_of_less_than_a_decade_has_numbers_too():
    fig, (axes,) = figure()
    axes.semilogx([55, 95], [0, 0])
    assert {"60", "70", "80", "90"} <= set(texts(svg(fig)))


def test_a_tables_key_comes_before_its_rows():
    html = Page("", "", [Sheet("", pd.DataFrame({"n": [1]}), "In Mb/s.")]).html()
    assert html.count("In Mb/s.") == 1
    assert html.index("In Mb/s.") < html.index("<table")


def test_the_page_says_where_its_command_finds_the_scenario():
    assert "Run it in a folder" in Page("", "", [], "dcfsim run scenario.toml").html()
    assert "Run it in a folder" not in Page("", "", [], "dcfsim validate").html()


def test_a_long_table_is_cut_and_says_so():
    html = Page("", "", [Sheet("", pd.DataFrame({"n": range(1000)}))]).html()
    assert html.count("<td") == MAX_TABLE_ROWS
    assert f"The first {MAX_TABLE_ROWS} of 1000 rows" in html


@pytest.mark.parametrize(
    ("value", "text"),
    [(True, "yes"), (123456, "123456"), (0.123456, "0.1235"), (12345.6, "12346"), (float("nan"), "–")],
)
def test_cells(value, text):
    assert cell(value) == text


def test_a_shown_frame_is_a_frame_with_a_page():
    fig, _ = figure()
    plain = pd.DataFrame({"x": [1, 2]})
    plain.attrs["kept"] = 1
    shown = ShownFrame.of(
        plain, lambda frame: Page("", f"sum {frame['x'].sum()} {frame.attrs}", [Chart("", fig)])
    )
    assert "sum 3 {&#39;kept&#39;: 1}" in shown._repr_html_()
    assert "<html" not in shown._repr_html_()
    assert shown.plot() is fig
    with pytest.raises(InputError, match="no figure 1"):
        shown.plot(1)
    _, (first, second) = figure(2)
    assert shown.plot(y="x", ax=first).lines and shown.plot.bar(ax=second).patches
    assert type(shown.head(1)) is pd.DataFrame


def test_a_shown_frame_can_be_pickled():
    shown = ShownFrame.of(pd.DataFrame({"x": [1]}), partial(Page, "title", "answer"))
    assert pickle.loads(pickle.dumps(shown)).page().answer == "answer"


def test_every_chart_is_left_as_files_with_truetype_fonts(tmp_path):
    (fig, (axes,)), (other, _) = figure(), figure()
    axes.set_ylabel("Throughput")
    page = Page(
        "", "", [Chart("../The fit", fig), Chart("The fit", other), Chart("Any", other, name="steps")]
    )
    names = [path.name for path in page.save_figures(tmp_path)]
    assert names[1::3] == ["the-fit.png", "the-fit-1.png", "steps.png"]
    assert sorted(names) == sorted(path.name for path in tmp_path.iterdir())
    pdf = (tmp_path / "the-fit.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf


def test_an_agent_keeps_its_colour_from_page_to_page_and_shares_it_with_nobody():
    many = agent_styles(["mine.py", "gp:noise=1", "ucb:c=2", "ucb:c=3", "gp", "oracle"])
    few = agent_styles(["gp", "ucb"])
    assert (many["gp"], many["ucb:c=2"]) == (few["gp"], few["ucb"])
    assert len({style["color"] for style in many.values()}) == 6


def test_a_folded_block_shows_only_its_title():
    html = Page("", "", [Listing("Open", "a"), Listing("Shut", "b", folded=True)]).html()
    assert re.search(r"<details>\s*<summary><h2>Shut</h2></summary>\s*<pre>b</pre>\s*</details>", html)
    assert html.count("<details>") == 1
