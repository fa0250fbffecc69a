"""A random table, written by other programs in each form, reads back equal, and `apply` keeps its cells."""

import csv
import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dcfsim
from dcfsim.cli.trees import apply
from dcfsim.tables import read_table

X_TREE = Path(__file__).parent / "saved" / "x-tree.json"  # 1 up to x = 2.5, and 5 above
WORDS = ["lab", "Sala 2", "café", "a,b", "a;b", 'a 5" disk', "x|y", "第一", "none of it", "#7", "it's"]
CODES = ["00123", "1.10", "1.1", "3E2", "+34600000001", "none", "NA", "89014103211118510721", "-0", "0x1F"]
CODES += ["TRUE", "1,5", "1 000", "=1+1", "'=1", " padded ", "", "2024-05-01", "two\nlines", *WORDS]
pytestmark = pytest.mark.filterwarnings("ignore:.*spans lines")


@st.composite
def tables(draw, kinds=("whole", "real", "gaps", "truth", "text")):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows = draw(st.sampled_from([1, 2, 3, 7, 40, 300]))
    make = {
        "whole": lambda: rng.integers(-5000, 5000, rows),
        "real": lambda: rng.normal(size=rows) * 10.0 ** rng.integers(-8, 9),
        "gaps": lambda: np.where(np.arange(rows) % 3 == 1, np.nan, rng.random(rows)),
        "truth": lambda: rng.random(rows) < 0.5,
        "text": lambda: rng.choice(WORDS, rows),
    }
    chosen = draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=4))
    columns = {f"{kind}_{place}": make[kind]() for place, kind in enumerate(chosen)}
    return pd.DataFrame(columns | {"x": rng.integers(1, 5, rows)})


def by_pandas(name, **options):
    def write(table, folder):
        table.to_csv(folder / name, index=False, **options)
        columns = None if options.get("header", True) else list(table)
        return read_table(folder / name, columns, options.get("encoding", "utf-8"))

    return write


def by_csv_module(**dialect):
    def write(table, folder):
        with (folder / "t.csv").open("w", newline="", encoding="utf-8") as file:
            rows = table.astype(object).where(table.notna(), None).to_numpy()
            csv.writer(file, **dialect).writerows([list(table), *rows])
        return read_table(folder / "t.csv")

    return write


def by_excel(header):
    def write(table, folder):
        table.to_excel(folder / "t.xlsx", index=False, header=header)
        return read_table(folder / "t.xlsx", None if header else list(table))

    return write


FORMS = {
    "commas": by_pandas("t.csv"),
    "tabs": by_pandas("t.tsv", sep="\t"),
    "bars": by_pandas("t.txt", sep="|", na_rep="NA"),
    "spaces": by_pandas("t.dat", sep=" "),
    "spaces and NaN": by_pandas("t.dat", sep=" ", na_rep="NaN", header=False),
    "decimal commas": by_pandas("t.csv", sep=";", decimal=","),
    "no header": by_pandas("t.csv", header=False),
    "UTF-16": by_pandas("t.txt", sep="\t", encoding="utf-16"),
    **{suffix: by_pandas(f"t.csv.{suffix}") for suffix in ("gz", "bz2", "xz", "zip")},
    "all quoted": by_csv_module(quoting=csv.QUOTE_ALL),
    "text quoted": by_csv_module(quoting=csv.QUOTE_NONNUMERIC, delimiter=";"),
    "workbook": by_excel(True),
    "workbook without a header": by_excel(False),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@settings(max_examples=10)
@given(table=tables())
def test_a_table_reads_back_equal(tmp_path_factory, form, table):
    found = form(table, tmp_path_factory.getbasetemp())
    pd.testing.assert_frame_equal(found, table, rtol=1e-14, atol=0)


@settings(max_examples=60)
@given(
    table=tables(["whole", "real", "gaps"]),
    name=st.sampled_from(["n.txt", "n.dat", "n.csv", "n.txt.gz"]),
    delimiter=st.sampled_from([" ", "\t", ",", "   ", ", "]),
    number=st.sampled_from(["%.18e", "%26.17e", "%.17g", "%-26.17g"]),
    header=st.sampled_from([None, ",", "delimiter"]),
    comments=st.sampled_from(["# ", ""]),
)
def test_an_array_saved_by_numpy_reads_back_equal(
    tmp_path_factory, table, name, delimiter, number, header, comments
):
    path = tmp_path_factory.getbasetemp() / name
    line = ("," if header == "," and comments else delimiter).join(table) if header else ""
    np.savetxt(path, table, number, delimiter, header=line, comments=comments)
    found = read_table(path, None if header else list(table))
    pd.testing.assert_frame_equal(found.astype(float), table.astype(float), check_exact=True)


@settings(max_examples=40)
@given(
    rows=st.lists(
        st.tuples(st.sampled_from(CODES), st.sampled_from(["1", "4.50", "04"]), st.sampled_from(CODES)),
        min_size=1,
        max_size=4,
    ),
    delimiter=st.sampled_from(",;\t"),
    header=st.booleans(),
)
def test_apply_returns_every_cell(tmp_path_factory, rows, delimiter, header):
    folder = tmp_path_factory.getbasetemp()
    with gzip.open(folder / "in.csv.gz", "wt", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("a", "x", "b")] * header + rows)
    columns = None if header else "a,x,b"
    apply(X_TREE, folder / "in.csv.gz", folder / "out.csv", columns, force=True, as_json=True)
    with (folder / "out.csv").open(newline="", encoding="utf-8") as file:
        expected = [[*row, "1.0" if row[1] == "1" else "5.0"] for row in rows]
        assert list(csv.reader(file)) == [["a", "x", "b", "predicted_y"], *expected]


@settings(max_examples=20)
@given(table=tables())
def test_in_python_apply_returns_plain_numbers_as_numbers(tmp_path_factory, table):
    table.to_csv(path := tmp_path_factory.getbasetemp() / "in.csv", index=False)
    expected = table.assign(predicted_y=np.where(table["x"] <= 2.5, 1.0, 5.0))
    pd.testing.assert_frame_equal(dcfsim.apply_tree(X_TREE, path), expected, check_exact=True)
