import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from evenhand.data import files
from evenhand.data.loading import load
from evenhand.data.reading import read_chunks, read_table
from evenhand.errors import InputError

CLEAN = "g,y,d,pay\n" + "".join(
    f"{g},{y},{d},{i}000.5\n"
    for i, (g, y, d) in enumerate(zip("ääääbbbb", "11001100", "11101000", strict=True), start=1)
)
ROLES = {"target": "y", "decision": "d", "sensitive": "g"}


@pytest.fixture
def save(tmp_path):
    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def zipped(*names):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, CLEAN)
    return buffer.getvalue()


def workbook(**sheets):
    with pd.ExcelWriter(buffer := io.BytesIO(), engine="xlsxwriter") as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
            writer.sheets[name].write(0, 0, "Loans in March")
    return buffer.getvalue()


FRAME = pd.read_csv(io.StringIO(CLEAN))
SAVED = {
    "f2_mark_and_crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old_mac": CLEAN.replace("\n", "\r"),
    "utf16_tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.encode("cp1252"),
    "decimal_commas": CLEAN.replace(",", ";").replace("000.5", ".000,5"),
    "thousands": FRAME.assign(pay=FRAME["pay"].map("${:,.2f}".format)).to_csv(index=False),
    "title": "Loans, March; draft\n\n" + CLEAN,
    "second_header": "who,outcome,outcome,money\n" + CLEAN,
    "separator_line": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank_rows_and_columns": CLEAN.replace(",", ",,").replace("\n", "\n,,,,,,\n \n"),
    "final_separators": CLEAN.replace(".5\n", ".5,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "totals": CLEAN + "Total,4,4,36004\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped("loans.csv", "__MACOSX/._loans.csv"),
    "parquet": FRAME.set_axis(range(9, 1, -1)).to_parquet(),
    "workbook": workbook(notes=pd.DataFrame({"about": ["x"]}), loans=FRAME),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(way, save):
    task = load(save(SAVED[way]), **ROLES)
    pd.testing.assert_frame_equal(task.frame, FRAME)
    assert task.fingerprint == load(FRAME, **ROLES).fingerprint
    chunks = list(read_chunks(save(SAVED[way]), wanted=["pay"], rows=3))
    assert [len(chunk) for chunk in chunks] == [3, 3, 2]
    assert [pay for c in chunks for pay in task.schema.features(c)["pay"]] == FRAME["pay"].tolist()


@pytest.mark.parametrize(
    ("groups", "names"),
    [
        pytest.param(["None"] * 4 + ["NA"] * 4, ("NA", "None"), id="f1"),
        pytest.param(["a", "A", " a", "a ", "b", "B", "b", "b"], ("a", "b"), id="f3"),
        pytest.param(["=1+1"] * 4 + ["<b>x</b>"] * 4, ("<b>x</b>", "=1+1"), id="f5"),
        pytest.param(["楷驹僚冯楷驹"] * 4 + ["South"] * 4, ("South", "楷驹僚冯楷驹"), id="chinese"),
    ],
)
def test_f1_f3_groups_in_a_file_stay_text(groups, names, save):
    path = save(FRAME.assign(g=groups).to_csv(index=False))
    grouping = load(path, **ROLES).sample.groupings[0]
    assert (grouping.labels, np.bincount(grouping.codes).tolist()) == (names, [4, 4])


def test_a_saved_index_is_no_feature_and_headers_match_in_any_case(save):
    task = load(save(FRAME.rename(columns=str.upper).to_csv()), **ROLES)
    assert (task.options.target, task.schema.feature_names) == ("Y", ("PAY",))


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("x;z\n1.234;a\n2,5;a", [1234, 2.5]),
        ("x;z\n1.234;a\n2.5;a", [1.234, 2.5]),
        ("x;z\n1,234;0,5\n2;1", [1.234, 2]),
        ('x,z\n"1,234",a\n950,a', [1234, 950]),
        ("x\tz\n1.234\ta\n2\ta", [1.234, 2]),
        ("x;z\n1 234,5 €;a\n−2;a\n(3);a\n7%;a\n1,5E+03;a", [1234.5, -2, -3, 0.07, 1500]),
        ("x;z\n1'234.5;a\n12,34,567;a\n#DIV/0!;a", [1234.5, 1234567, np.nan]),
        ("x\n0,5\n1,5", [0.5, 1.5]),
    ],
)
def test_numbers_are_read_as_people_write_them(text, numbers, save):
    np.testing.assert_array_equal(read_table(save(text), wanted=["x"])["x"], numbers)


@pytest.mark.parametrize("text", ["x;z\n1.234;a", "x\tz\n1,234\ta", 'x,z\n1.234,"1,2"'])
def test_a_number_with_two_readings_needs_the_decimal_mark(text, save):
    with pytest.raises(InputError, match=r"1.234.*--decimal"):
        read_table(save(text))
    assert {read_table(save(text), decimal=mark)["x"][0] for mark in ".,"} == {1.234, 1234}


def test_codes_and_mixed_currencies_are_not_rounded_into_numbers(save):
    path = save("i,long,cost\n007,12345678901234567890,$5\n7,12345678901234567891,€5\n")
    assert read_table(path, id="i").nunique().tolist() == [2, 2, 2]


def test_a_workbook_keeps_true_numbers_and_dates(save):
    frame = pd.DataFrame({"x": [1.234, "2,5"], "day": pd.to_datetime(["2024-02-01", None])})
    table = read_table(save(workbook(only=frame)))
    assert table["x"].tolist() == [1.234, 2.5]
    assert table["day"].tolist() == frame["day"].tolist()


def test_a_merged_cell_holds_for_all_its_rows(tmp_path):
    with pd.ExcelWriter(tmp_path / "merged.xlsx", engine="xlsxwriter") as writer:
        FRAME.set_index(["g", "y"]).to_excel(writer, startrow=1, startcol=2, merge_cells=True)
    pd.testing.assert_frame_equal(read_table(tmp_path / "merged.xlsx"), FRAME)


def test_values_that_are_left_out_do_not_decide_a_columns_type(save):
    task = load(save(CLEAN + "b,withdrawn,withdrawn,none yet\n"), exclude="y=withdrawn", **ROLES)
    pd.testing.assert_frame_equal(task.frame, FRAME)


def test_chunks_keep_their_cells_and_one_decimal_mark(save):
    schema = load(FRAME, **ROLES).schema
    first, second = read_chunks(save("code;pay\n007;1.234\n NA;2,5\n"), wanted=["pay"], rows=1)
    assert [*first["code"], *second["code"]] == ["007", " NA"]
    assert schema.features(first)["pay"][0] == 1234
    (empty,) = read_chunks(save("code,pay"), wanted=["pay"])
    assert schema.features(empty).shape == (0, 1)


def test_a_repeated_column_is_read_once_if_it_is_a_copy(save):
    assert read_table(save("a,b,a\n1,2,1\n")).columns.tolist() == ["a", "b"]


BROKEN = {
    "line 3 has 5": CLEAN.replace("2000.5", "2000,5"),
    "line 4 has 3": CLEAN.replace(",3000.5", ""),
    "Line 3 .* opens a quote": CLEAN.replace("2000.5", '"2000.5'),
    "several columns named 'y'": CLEAN.replace("pay", "y "),
    "no rows": "g,y,d\n",
    "no table": " \n",
    "not text": bytes(range(256)),
    "Can't read": gzip.compress(CLEAN.encode())[:-9],
    "as Parquet": SAVED["parquet"][:-9],
    "'a.csv', 'b.csv'": zipped("a.csv", "b.csv"),
    "'march', 'april'.*--sheet": workbook(march=FRAME, april=FRAME),
    "limit of 10,000": "g,y,d," + ",".join(map(str, range(10_000))),
}


@pytest.mark.parametrize("message", BROKEN)
def test_a_broken_file_is_explained(message, save):
    with pytest.raises(InputError, match=message):
        load(save(BROKEN[message]), **ROLES)


def test_a_value_is_never_taken_for_the_header(save):
    with pytest.raises(InputError, match="no column 'hired'"):
        load(save("sex,result\nf,hired\nm,no\nf,hired\n"), decision="hired", favorable="hired")


def test_sheets_and_files_are_found_by_name(save):
    path = save(workbook(march=FRAME, april=FRAME[:5]), "loans.xlsx")
    assert load(path, sheet="April", **ROLES).sample.size == 5
    assert load(path, sheet="april", test=save(CLEAN), **ROLES).is_test.sum() == 8
    with pytest.raises(InputError, match="did you mean 'april'"):
        load(path, sheet="aprl", **ROLES)
    with pytest.raises(InputError, match=r"did you mean .*loans\.xlsx"):
        load(path.with_name("lons.xlsx"), **ROLES)


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".csv.zip", ".parquet"])
def test_the_size_limit_is_on_unpacked_data(suffix, tmp_path, monkeypatch):
    path, frame = tmp_path / f"big{suffix}", pd.DataFrame({"x": [100] * 10_000})
    (frame.to_parquet if suffix == ".parquet" else frame.to_csv)(path, index=False)
    monkeypatch.setattr(files, "MAX_BYTES", 20_000)
    with pytest.raises(InputError, match="once unpacked"):
        read_table(path)
