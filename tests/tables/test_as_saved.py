"""Files as people have them, through `train_tree` and `apply_tree`."""

import json
import unicodedata
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dcfsim
from dcfsim.tables import open_table, read_table
from dcfsim_trees import TreeError, from_json, to_json

SAVED = Path(__file__).parent / "saved"
X_TREE = SAVED / "x-tree.json"


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        path.write_bytes(text.encode(encoding))
        return path

    return write


def trained(data, target="y", **settings):
    return dcfsim.train_tree(data, target, max_splits=None, test_share=0, **settings)


def predicted(tree, data):
    return dcfsim.apply_tree(tree, data).iloc[:, -1].tolist()


@pytest.mark.parametrize(
    ("name", "columns", "names", "rows"),
    [
        ("matlab-ascii.txt", ["a", "b", "c"], ["a", "b", "c"], 12),
        ("labelled-no-header.txt", ["a", "b", "c"], ["a", "b", "c"], 12),
        ("spaces.txt", None, ["stations", "cw", "throughput"], 12),
        ("spaces.txt", ["a", "b", "c"], ["a", "b", "c"], 12),
        ("savetxt.csv", None, ["stations", "cw", "y"], 3),
        ("blank-header.csv", None, ["site", "kind", "Unnamed: 2", "y"], 3),
    ],
)
def test_the_header_and_the_rows_are_found(name, columns, names, rows):
    table = open_table(SAVED / name, columns)
    assert (table.names, len(table.values)) == (names, rows)


@pytest.mark.parametrize(
    "text",
    ["1 2\n3 4\n", "a;34;2\nb;25;1\n", "A,up\nB,down\nA,up\n", "1,,3\n4,5,6\n", "Lab,9\n1,1\n2,3\nHall,2\n"],
)
def test_data_is_never_taken_for_the_header(file, text):
    with pytest.raises(dcfsim.InputError, match=r"line 1 looks like data.*--columns"):
        read_table(file(text))


def test_names_that_are_numbers_can_be_confirmed(file):
    with pytest.raises(dcfsim.InputError, match="If that line does hold the names"):
        read_table(file("site,2023,load\nA,1,2\n"))
    table = read_table(file("site,2023,2024\nA,1,2\n"), ["site", "2023", "2024"])
    assert table.to_dict("list") == {"site": ["A"], "2023": [1], "2024": [2]}
    with pytest.raises(dcfsim.InputError, match="gives 2 names, but its rows have 3"):
        read_table(SAVED / "matlab-ascii.txt", ["a", "b"])


def test_one_column_of_text_is_not_split_at_its_spaces(file):
    assert read_table(file("room\nBig lab\nSmall hall\n"))["room"].tolist() == ["Big lab", "Small hall"]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ((SAVED / "open-quote.csv").read_text(), 2),
        ('x,note\n1,a\n2,"b\n3,c\n4,"d\n5,e\n', 3),
        ('note,x\na,1\n"b,2\nc,3\n', 3),
        ('x,"note\n1,a\n2,b\n', 1),
        ("x,note\n" + "1,a\n" * 500 + '2,"b\n' + "1,a\n" * 600_000, 502),
    ],
    ids=["last column", "two", "first column", "header", "far down"],
)
def test_an_open_quote_is_refused_by_its_line(file, text, line):
    with pytest.raises(dcfsim.InputError, match=f"line {line} opens a quote"):
        read_table(file(text))


@pytest.mark.parametrize(
    ("text", "rows", "note"),
    [
        ("Survey\nx,y\n1,2\n", 1, "above the table: 1, from 'Survey'"),
        ("x,y\n1,2\n#3,4,5\n6,7\n", 2, "Comments left out: 1"),
        ("x,y\n1,2\n,\n6,7\n", 2, "Empty rows left out: 1"),
        ("x,y,delay\n,,ms\n1,2,3\n", 1, "holds units"),
        ("x,y\n-,\n1,2\n", 1, "holds units"),
        ("x,y\nstations,Mbit per s\n1,2\n", 1, "holds units"),
        ("x,y\n1,2\n3,4\nTotal,6\n", 2, "holds totals"),
        ('x,note\n1,"a\n2,b\n3,5"\n', 1, "lines 2 to 4"),
    ],
)
def test_every_line_is_a_row_or_is_named(file, text, rows, note):
    with pytest.warns(UserWarning, match=note):
        assert len(dcfsim.apply_tree(X_TREE, file(text))) == rows


@pytest.mark.parametrize("text", ["a,y\n1,5\n2,10\n3,15\n6,30\n", "a,y\n1,5\n2,5\n3,5\n6,5\n"])
def test_a_last_row_that_only_adds_up_is_data(file, text):
    assert trained(file(text)).summary["train_rows"] == 4


def test_training_reports_what_reading_left_out(file):
    summary = trained(file("x,y\n1,2\n3,4\nSum,6\n")).summary
    assert summary["train_rows"] == 2 and "holds totals" in summary["notes"][0]


def test_na_among_truth_values_is_missing(file):
    for data in (SAVED / "bool-na.csv", file("x,ok\n1,yes\n2,yes\n3,NA\n4,no\n5,no\n")):
        summary = trained(data, "ok").summary
        assert (summary["train_rows"], len(summary["classes"])) == (4, 2)


def test_a_category_is_its_text(file):
    tree = trained(SAVED / "versions.csv", features=["firmware"], categorical=["firmware"]).tree
    assert predicted(tree, file("firmware\n1.10\n1.1\n")) == [9, 1]
    with pytest.raises(TreeError, match=r"'1\.20', which the tree never saw"):
        predicted(from_json(to_json(tree)), file("firmware\n1.20\n"))
    with pytest.raises(TreeError, match="never saw"):
        predicted(tree, pd.DataFrame({"firmware": [1.3]}))
    classes = trained(SAVED / "versions.csv", "firmware", task="classification").summary["classes"]
    assert classes == ["1.1", "1.10", "1.2"]


def test_a_stored_tree_matches_its_categories_as_the_numbers_that_they_were(file):
    stored = json.loads(X_TREE.read_text())
    stored["features"][0]["categories"] = ["0.5", "1", "2", "7.5"]
    assert predicted(from_json(json.dumps(stored)), file("x\n0.50\n7.50\nNA\n")) == [1, 5, 5]


def test_rooms_stay_text_in_a_file_where_all_look_like_numbers(file):
    tree = trained(SAVED / "rooms.csv").tree
    assert predicted(tree, SAVED / "rooms-new.csv") == [1, 5]
    assert predicted(tree, pd.DataFrame({"room": [1, 2]})) == [1, 5]
    other = file("room,y\n01,1\n02,5\n")
    assert dcfsim.train_tree(SAVED / "rooms.csv", "y", test=other, max_splits=None).summary["test_rmse"] == 0
    assert len(trained([other, SAVED / "rooms.csv"]).tree.features[0].categories) == 5


@pytest.mark.parametrize(
    ("taught", "asked"),
    [
        (("TRUE", "FALSE"), ("yes", "No")),
        (("yes", "no"), ("true", "false")),
        (("yes", "no"), ("1", "0")),
        (("O'Neil 2", "b"), ("O’Neil\u00a02", "b")),
        (("café", "b"), (unicodedata.normalize("NFD", "café"), "b")),
        ((unicodedata.normalize("NFD", "café"), "b"), ("CAFÉ", "b")),
    ],
)
def test_other_spellings_of_a_category(file, taught, asked):
    tree = trained(file("x,y\n{},2\n{},7\n".format(*taught))).tree
    assert predicted(tree, file("x\n{}\n{}\n".format(*asked))) == [2, 7]


def test_none_is_a_category_to_a_tree_that_knows_it(file):
    tree = trained(file("x,y\nnone,2\nwpa,7\nwpa,7\n1,9\n")).tree
    assert predicted(tree, file("x\nnone\n1\n")) == [2, 9]


def test_long_ids_are_groups_of_their_own(file):
    rows = "".join(f"8901410321111851072{n % 10},{n},{n}\n" for n in range(100))
    held = dcfsim.train_tree(file("sim,x,y\n" + rows), "y", group="sim", max_splits=1).training.test_rows
    assert (len(held), len(set(held % 10))) == (20, 2)


@pytest.mark.parametrize("out", ["o.csv", "o.parquet"])
def test_apply_keeps_ids(command, out):
    assert command("apply", X_TREE, SAVED / "ids.csv", "--out", out)[0] == 0
    found = (
        pd.read_csv(out, dtype=str, na_filter=False) if out == "o.csv" else pd.read_parquet(out).astype(str)
    )
    given = pd.read_csv(SAVED / "ids.csv", dtype=str, na_filter=False)
    assert found.to_dict("list") == given.to_dict("list") | {"predicted_y": ["1.0", "5.0"]}


def test_apply_keeps_the_types_of_a_parquet_file(command):
    pq.write_table(given := pa.table({"x": [1, 4], "id": [2**62 + 1, None]}), "in.parquet")
    command("apply", X_TREE, "in.parquet", "--out", "out.parquet")
    assert pq.read_table("out.parquet").drop_columns("predicted_y").equals(given)
    assert dcfsim.apply_tree(X_TREE, "in.parquet")["id"][0] == 2**62 + 1


def test_a_workbook(command):
    book = openpyxl.Workbook()
    for row in [
        ["Survey"],
        [],
        ["site", "x", "id"],
        ["A", 1.234, "007"],
        [None, 4, "=1+1"],
        ["B", -1, "1,5"],
    ]:
        book.active.append(row)
    book.active["C5"].data_type = "s"
    book.active.merge_cells("A4:A5")
    book.create_sheet("Notes", 0).append(["by the door"])
    book.save("in.xlsx")
    _, _, errors = command("apply", X_TREE, "in.xlsx", "--out", "o.csv")
    assert "not 'Notes'" in errors and "'Survey" in errors
    lines = ["site,x,id,predicted_y", "A,1.234,007,1.0", "A,4,'=1+1,5.0", 'B,-1,"1,5",1.0']
    assert Path("o.csv").read_text().splitlines() == lines


def test_a_workbook_s_text_says_nothing_of_its_numbers(tmp_path):
    table = pd.DataFrame({"true": [1.234, 2.345], "comma": ["1,5", "2,5"], "grouped": ["1.234", "2.345"]})
    table.to_excel(tmp_path / "a.xlsx", index=False)
    assert read_table(tmp_path / "a.xlsx").iloc[0].tolist() == [1.234, 1.5, 1234]
    table.drop(columns="comma").to_excel(tmp_path / "a.xlsx", index=False)
    assert read_table(tmp_path / "a.xlsx").iloc[0].tolist() == [1.234, "1.234"]


def test_an_encoding_is_named(command, file):
    path = file("x,site\n1,café\n", "cp1252")
    assert "--encoding" in command("apply", X_TREE, path)[2]
    assert "no encoding" in command("apply", X_TREE, path, "--encoding", "latin-99")[2]
    command("apply", X_TREE, path, "--encoding", "cp1252", "--out", "o.csv")
    assert read_table("o.csv")["site"].tolist() == ["café"]
