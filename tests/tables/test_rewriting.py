"""`tune` changes the cells that it tunes, and no other byte of a table."""

import pytest

from irguard.commands.tune.tables import rewritten

TUNED = {"block": 8, "card": "MI300X", "microseconds": 1.25}
CSV = {
    "numbers": (
        "n,rocm,commit,block\n1,7.10,0123456,2\n",
        "n,rocm,commit,block,card,microseconds\n1,7.10,0123456,8,MI300X,1.25\n",
    ),
    "quotes": (
        '"n","block","card","microseconds","note"\n"01","2","","","say ""a, b"""\n',
        '"n","block","card","microseconds","note"\n"01","8","MI300X","1.25","say ""a, b"""\n',
    ),
    "spaces": (
        "n , block, card, microseconds\n1e3 ,  2 , x, 9\n",
        "n , block, card, microseconds\n1e3 ,  8 , MI300X, 1.25\n",
    ),
    "same-tile": ("n,block,card,microseconds\nTRUE,8.0,,\n", "n,block,card,microseconds\nTRUE,8.0,MI300X,1.25\n"),
    "bom-crlf-no-last-end": (
        '\ufeffn,block\r\n1,2\r\n\r\n,\r\n"two\nlines",007',
        '\ufeffn,block,card,microseconds\r\n1,8,MI300X,1.25\r\n\r\n,\r\n"two\nlines",007,,',
    ),
    "mixed-ends": ("n,block\n1,2\r\n3,4\r5,6\n", "n,block,card,microseconds\n1,8,MI300X,1.25\r\n3,4,,\r5,6,,\n"),
    "semicolons": ("n;block;us\n1;2;3,50\n", "n;block;us;card;microseconds\n1;8;3,50;MI300X;1,25\n"),
    "tabs": ("n\tblock\tnote\n1\t2\ta, b\n", "n\tblock\tnote\tcard\tmicroseconds\n1\t8\ta, b\tMI300X\t1.25\n"),
    "index-column": (",n,block\n0,1,2\n", ",n,block,card,microseconds\n0,1,8,MI300X,1.25\n"),
    "short-and-long-rows": (
        "n,block,note\n1,2\n# by hand\n3,4,a,,,,\n5,6,b\n",
        "n,block,note,card,microseconds\n1,8,,MI300X,1.25\n# by hand\n3,4,a,,,,\n5,6,b,,\n",
    ),
}
YAML = {
    "flow": (
        "# title\n- {n: 0x10,  v: 7.10, block: 2 }  # 4 hangs\n# next\n- {n: 2,   block: 1}\n",
        "# title\n- {n: 0x10,  v: 7.10, block: 8, card: MI300X, microseconds: 1.25 }  # 4 hangs\n"
        "# next\n- {n: 2,   block: 1}\n",
    ),
    "block": (
        "---\n  - n: '1'  # één\n    block: 2  # why\n    card:\n    tags:\n      - a  # b\n\n  # next\n  - n: 2\n",
        "---\n  - n: '1'  # één\n    block: 8  # why\n    card: MI300X\n"
        "    tags:\n      - a  # b\n    microseconds: 1.25\n\n  # next\n  - n: 2\n",
    ),
    "bom-crlf-no-last-end": (
        "\ufeff\r\n- block: 2\r\n  note: |-\r\n    a # b",
        "\ufeff\r\n- block: 8\r\n  note: |-\r\n    a # b\r\n  card: MI300X\r\n  microseconds: 1.25",
    ),
    "alias": (
        "- {n: &one 1, block: 2}\n- {n: 2, block: *one, x: .nan}\n",
        "- {n: &one 1, block: 2}\n- {n: 2, block: 8, x: .nan, card: MI300X, microseconds: 1.25}\n",
    ),
    "merge-key": (
        "- &first {n: 1, block: 2}\n- {<<: *first, n: 2}\n",
        "- &first {n: 1, block: 2}\n- {<<: *first, n: 2, block: 8, card: MI300X, microseconds: 1.25}\n",
    ),
}


@pytest.mark.parametrize(("suffix", "name"), [*((".csv", name) for name in CSV), *((".yaml", name) for name in YAML)])
def test_only_the_tuned_cells_of_the_row_on_line_2_change(suffix, name):
    old, new = (CSV if suffix == ".csv" else YAML)[name]
    assert rewritten(old.encode(), suffix, {(2,): [TUNED]}).decode() == new


def test_a_title_stays_and_a_text_is_quoted_where_it_must_be():
    card = 'a: "b", #c'
    new = rewritten(b"Tiles\n\nn,block\n1,2\n3,4\n", ".csv", {(4,): [{"card": card}]})
    assert new == b'Tiles\n\nn,block,card\n1,2,"a: ""b"", #c"\n3,4,\n'
    assert rewritten(b"- {n: 1}\n", ".yml", {(1,): [{"card": card}]}) == b"- {n: 1, card: 'a: \"b\", #c'}\n"


def test_a_split_row_is_copied_as_written_and_a_merged_one_leaves_its_comments():
    old = b"-  # small\n  m: 4  # 8 hangs\n  v: '#1'\n- {m: 64, v: 7.10}  # large\n"
    new = rewritten(old, ".yaml", {(2,): [], (4,): [{"m": 16}, {"m": None}]})
    assert new == b"# small\n# 8 hangs\n- {m: 16, v: 7.10}  # large\n- {m: null, v: 7.10}  # large\n"
    new = rewritten(b"m,v\r\n4,1\r\n64,7.10", ".csv", {(2,): [], (3,): [{"m": 16}, {"m": None}]})
    assert new == b"m,v\r\n16,7.10\r\n,7.10"


@pytest.mark.parametrize(
    ("suffix", "text", "cause"),
    [
        (".yaml", "[\n{n: 8, block: 1}, {n: 9, block: 1}]", "square brackets"),
        (".yaml", "\n- &first {n: 8, block: 1}\n- {<<: *first, n: 9}\n", "has an anchor"),
        (".yaml", "\n- {n: 8, block: &b 1}\n- {n: 9, block: *b}\n", "has an anchor"),
        (".csv", "n,block\n8,1\n9,1,1\n7,1\n", "line 3: the row has 3 cells"),
    ],
)
def test_a_table_in_which_another_row_would_change_is_refused(suffix, text, cause):
    with pytest.raises(ValueError, match=cause):
        rewritten(text.encode(), suffix, {(2,): [TUNED]})
