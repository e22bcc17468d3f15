from tools.instructions import PAGE, current_page


def test_the_list_of_instructions_is_current():
    assert PAGE.read_text(encoding="utf-8") == current_page(), "run `python tools/instructions.py`"
