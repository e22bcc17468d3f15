import pickle
import random
import re
import subprocess
import sys

import pytest

import irguard
from irguard.authoring.tables import RowStatus

CLEAN = """\
arch,block,dtype,bias,us
gfx942,64,bf16,True,5.25
gfx942,1024,f16,False,6.5
gfx950,64,bf16,True,4.125
gfx950,64,bf16,True,7.75
"""
CONFIGS = (
    ("bias=False,block=1024,dtype=f16", {"arch": "gfx942", "block": 1024, "dtype": "f16", "bias": False}),
    ("bias=True,block=64,dtype=bf16", {"arch": "gfx942", "block": 64, "dtype": "bf16", "bias": True}),
    ("bias=True,block=64,dtype=bf16", {"arch": "gfx950", "block": 64, "dtype": "bf16", "bias": True}),
)


def untimed(row):
    return {name: value for name, value in row.items() if name != "us"}


@pytest.fixture
def read(tmp_path):
    def read(text, name="tuned.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return irguard.table(tmp_path / name, **options)

    return read


def test_equal_configs_become_one_and_arch_stays_out_of_the_id(read):
    table = read(CLEAN, config=untimed)
    assert table.configs == CONFIGS
    assert [(row.line, row.fate, row.arch) for row in table.rows] == [
        (2, RowStatus.BUILT, "gfx942"),
        (3, RowStatus.BUILT, "gfx942"),
        (4, RowStatus.BUILT, "gfx950"),
        (5, RowStatus.DUPLICATE, "gfx950"),
    ]
    assert pickle.loads(pickle.dumps(table)) == table


def test_cells_are_typed(read):
    ((_, config),) = read("a,b,c,d,e,f,g,h\n-3,2.5,TRUE,1e-3,1_0,nan,,128.0\n").configs
    assert repr(list(config.values())) == "[-3, 2.5, True, 0.001, '1_0', 'nan', '', 128]"


def test_every_row_is_accounted_for(read):
    text = "n,us\n1,5\n2,5\n0,5\n3\n4,5,6\n1,9\nn,us\n"
    table = read(text, where=lambda row: row["n"] != 2, config=lambda row: {"per": 12 // row["n"]})
    assert [(row.line, row.fate.value, row.reason) for row in table.rows] == [
        (2, "built", ""),
        (3, "filtered", ""),
        (4, "failed", "ZeroDivisionError: integer division or modulo by zero"),
        (5, "built", ""),
        (6, "failed", "the row has 3 cells, but the header has 2"),
        (7, "duplicate", "same as line 2"),
        (8, "failed", "the row repeats the header"),
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"where": lambda row: row["Block"]}, "KeyError: 'Block' (the columns are arch, block, dtype, bias, us)"),
        ({"config": lambda row: None}, "a config is a dict"),
        ({"config": lambda row: {"f": object()}}, "only its address identifies"),
        ({"config": lambda row: {"arch": 942}}, "arch is 942"),
    ],
)
def test_a_failed_row_has_its_cause(read, options, cause):
    assert all(row.fate is RowStatus.FAILED and cause in row.reason for row in read(CLEAN, **options).rows)


def test_ids_survive_reordering_new_timings_and_new_rows(read):
    names = [f"a_rather_long_column_{index}" for index in range(5)]
    generator = random.Random(0)
    rows = [[generator.randrange(3) for _ in names] for _ in range(60)]

    def ids(rows, order):
        lines = [[*(names[i] for i in order), "us"], *([*(row[i] for i in order), generator.random()] for row in rows)]
        return dict(read("\n".join(",".join(map(str, line)) for line in lines), config=untimed).configs)

    before, after = ids(rows[:40], range(5)), ids(rows[::-1], [3, 1, 4, 0, 2])
    assert len(after) == len(set(map(tuple, rows))) > len(before)
    assert before.items() <= after.items()


def test_default_ids_are_short_plain_and_distinct(read):
    values = [
        "1",
        "'1'",
        "1.0",
        "true",
        "'True'",
        "a/b",
        "a*b",
        "'a[b]'",
        "a b",
        "[1, 2]",
        "{b: 1}",
        "x" * 300,
        "ñ",
        "ü",
    ]
    table = read("".join(f"- a: {value}\n" for value in values), "tuned.yaml")
    assert len({name for name, _ in table.configs}) == len(values)
    assert all(re.fullmatch(r"[\w.,=-]{1,64}", name) for name, _ in table.configs)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"id": lambda config: "same"}, "lines 2 and 3 are different configs with one id, same"),
        ({"id": lambda config: "a/b"}, "line 2 has the id 'a/b'"),
        ({"config": lambda row: {"arch": "gfx942"} if row["bias"] else {}}, "lines 2 and 3 are different configs"),
    ],
)
def test_bad_ids_are_refused(read, options, message):
    with pytest.raises(ValueError, match=message):
        read(CLEAN, **options)


SEMICOLONS = CLEAN.replace(",", ";")
SAVED_FORMS = {
    "bom-crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": SEMICOLONS,
    "decimal-commas": SEMICOLONS.replace(".", ","),
    "sep-line": "sep=;\n" + SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "quoted": re.sub(r"[\w.]+", r'"\g<0>"', CLEAN),
    "empty-rows": "\n" + CLEAN.replace("\n", "\n,,,,\n\n"),
    "title": "Tuned tiles, March\n\n" + CLEAN,
    "padded-title": "Tuned tiles,,,,\nrun,3,,,\n" + CLEAN,
    "trailing-delimiters": CLEAN.replace("\n", ",,\n"),
    "index-column": "".join(f"{index or ''},{line}" for index, line in enumerate(CLEAN.splitlines(True))),
    "capital-booleans": CLEAN.replace("True", "TRUE").replace("False", "FALSE"),
    "whole-floats": CLEAN.replace("64", "64.0").replace("1024", "1.024E+03"),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_table_reads_the_same_however_it_was_saved(read, form):
    table = read(SAVED_FORMS[form])
    assert repr(table.configs) == repr(read(CLEAN).configs)
    assert [row.fate for row in table.rows] == [RowStatus.BUILT] * 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("1024", '"1,024"'), "line 3: block is '1,024', which could be read two ways"),
        (SEMICOLONS.replace("1024", "1,024"), "line 3: block is '1,024'"),
        (SEMICOLONS.replace("1024", "2.000"), "line 3: block is '2.000'"),
        (CLEAN.replace("6.5", '"6.5'), "line 3: a quoted cell runs on"),
        (CLEAN.replace("f16,F", "f16é,F").encode("cp1252"), "line 3 is not UTF-8"),
        (CLEAN.replace("dtype", "block"), "line 1 names the column block twice"),
        (CLEAN.partition("\n")[2], "line 1 should name the columns"),
        (CLEAN.partition("\n")[0], "the table has no rows"),
        ("", "the table has no rows"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_line(read, text, message):
    with pytest.raises(ValueError, match=f"tuned.csv: {message}"):
        read(text)


def test_a_list_of_numbers_in_a_cell_stays_text(read):
    assert [config["tile"] for _, config in read('n,tile\n1,"64,128"\n2,"16,64"\n').configs] == ["64,128", "16,64"]


def test_yaml_rows_under_a_key(read):
    text = "version: 1\nbands:\n  - &first {block: 64, us: 2.5}\n  - {<<: *first, us: 3}\n  - 7\n  - {n: 1, n: 2}\n"
    table = read(text, "tuned.yaml", key="bands", config=untimed)
    assert table.configs == (("block=64", {"block": 64}),)
    assert [f"{row.line} {row.fate.value}" for row in table.rows] == ["3 built", "4 duplicate", "5 failed", "6 failed"]


@pytest.mark.parametrize(
    ("text", "key", "message"),
    [
        ("bands: []\n", None, r"keys: bands\); name its list of rows with key="),
        ("bands: []\n", "rows", "the key 'rows' occurs 0 times"),
        ("a: 1\nbands: 3\n", "bands", "line 2 does not start a list"),
        ("- a: 1\n- a: [\n", None, "line 3"),
        ("- a: !!python/name:os.getcwd ''\n", None, "could not determine a constructor"),
    ],
)
def test_bad_yaml_is_refused(read, text, key, message):
    with pytest.raises(ValueError, match=message):
        read(text, "tuned.yaml", key=key)


def test_reading_a_table_needs_no_torch(tmp_path):
    (tmp_path / "tuned.csv").write_text(CLEAN)
    script = "import sys, irguard; assert irguard.table('tuned.csv').configs and 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
