import pytest

CLEAN = "task_id,task_name,output_file,depends_on\n1,Menu,menu.py,none\n2,Cart,cart.py,1\n3,Pay,,1 2\n"
FEATURES = [
    {"id": "1", "description": "Menu", "depends_on": [], "outputs": ["menu.py"], "passes": False},
    {"id": "2", "description": "Cart", "depends_on": ["1"], "outputs": ["cart.py"], "passes": False},
    {"id": "3", "description": "Pay", "depends_on": ["1", "2"], "passes": False},
]
SAVED = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";").replace("1 2", "1,2"),
    "tabs": CLEAN.replace(",", "\t"),
    "sep": "sep=;\n" + CLEAN.replace(",", ";"),
    "header": CLEAN.replace("task_id,task_name", " Task ID , TASK NAME"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n,,,\n\n"),
    "title": "Task\nThe plan, as of May\n\n" + CLEAN,
    "trailing cells": CLEAN.replace("\n", ",,\n"),
    "header again": CLEAN.replace("3,", CLEAN.split("\n")[0] + "\n3,"),
    "padded quotes": CLEAN.replace("Cart", ' "Cart" '),
    "range": CLEAN.replace("1 2", "1-2"),
    "decimals": CLEAN.replace("1", "1.0").replace("2", "2.0").replace("3", "3.0"),
    "other digits": CLEAN.replace("1 2", "1E+00 ２"),
    "fence": f"```csv\n{CLEAN}```\n",
    "colours": CLEAN.replace("Cart", "\x1b[32mCart\x1b[0m"),
}


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("name", ["plan.csv", "plan.txt"])
def test_a_table_as_people_save_it(read, name, form):
    assert read(name, SAVED[form]).features == FEATURES


def test_other_columns(read):
    plan = read(
        "a.csv", 'Title,Phase,Priority,Dropped,Due Date,Steps\nA,10,1E+00,no,May,"x\ny"\nB,2,high,yes\n'
    )
    first = {"priority": 1, "steps": ["x", "y"], "dropped": False, "passes": False, "due_date": "May"}
    assert plan.features[0] == {"id": "F001", "description": "A", "phase": "10", **first}
    assert (plan.features[1]["priority"], plan.features[1]["dropped"]) == ("high", True)
    assert plan.phases == [{"id": "2"}, {"id": "10"}]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("age,income\n1,2\n", "line 1: no header"),
        ("id,name\n", "holds no features"),
        ("id,name\n1,a\n2,b, c\n", "line 3: this row has 3 cells"),
        ('id,name\n1,"a\n2,b\n', "line 2: a quoted cell"),
        ("id,name\n1,a\n,b\n", "line 3: this row has no id"),
        ("id,name\n1,a\n2,\n", "line 3: this task has no text"),
        ("name,hours\na,1\nTotal,1\n", "line 3: this looks like a row of totals"),
        ("id,name,Name\n1,a,b\n", "appears twice"),
        ("id,name\n1,a\n\n1,b\n", "line 4: the id '1' is already used by line 2"),
        ("id,name,depends_on\nT1,a,T2\nT2,b,T1\n", "T1 -> T2 -> T1"),
        ("id,name,depends_on\nlogin,a,\npay,b,logn\n", "did you mean 'login'"),
    ],
)
def test_refusals(refusal, text, expected):
    assert expected in refusal("plan.csv", text)


def test_a_status_is_not_taken_for_the_header_where_the_text_column_is_missing(refusal):
    told = refusal("a.csv", "id,status,priority\n1,done,1\n2,todo,2\n3,done,3\n")
    assert "line 1: no header names a column for the task's text" in told
