import csv
import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ach_hub.base.errors import AchError
from ach_hub.classes.roster import Question, Roster
from ach_hub.classes.tables import MAX_BYTES, MAX_UNPACKED_BYTES

from ..rigs.rosters import CANVAS, workbook

NAMES = ["ada", "bo", "josé"]
TWO = ["ada@x.org", "bo@x.org"]
THREE = ["ada@uni.example", "bo@uni.example", "cy@uni.example"]
TABLE = "Full name,Username\nAda L,ada\nBo M,bo\nJosé N,josé\n"
EXPORTS = {
    "a name that ends in mail": ("ismail\nada\nbo\n", ["ismail", "ada", "bo"]),
    "the same in a table": (
        "ada,Ada Lovelace\nbo,Bo Li\ncy,Cy Wu\nismail,Ismail Khan\ndee,Dee Ray\neve,Eve Kim\n",
        ["ada", "bo", "cy", "ismail", "dee", "eve"],
    ),
    "Google Forms": (
        "Timestamp,Email Address,Full name,Do you already have a cluster login?\n"
        "2026/01/05 9:01:02,ada@uni.example,Ada L,Yes\n2026/01/05 9:03:02,bo@uni.example,Bo Li,No\n"
        "2026/01/05 9:03:02,cy@uni.example,Cy Li,Yes\n",
        THREE,
    ),
    "last login": (
        "Full name,Email,Last login\nAda L,ada@uni.example,2026-01-05\n"
        "Bo Li,bo@uni.example,Never\nCy Li,cy@uni.example,Never\n",
        THREE,
    ),
    "Canvas": (CANVAS, ["ada", "pobrien"]),
    "Canvas, rearranged": ('SIS Login ID;Student\nada;L, Ada\n8f3a;"Student, Test"', ["ada"]),
    "Moodle": (
        '\ufeff"First name","Last name","ID number","Email address",Groups\n'
        "Ada,L,s1,ada@x.org,\nBo,M,s2,bo@x.org,A\n",
        TWO,
    ),
    "Blackboard": (
        '"Last Name"\t"First Name"\t"Username"\t"Last Access"\n"L"\t"Ada"\t"ada"\t""\n'
        '"P_PreviewUser"\t"P"\t"prof_previewuser"\t""\n'.encode("utf-16"),
        ["ada"],
    ),
    "Brightspace": (
        "OrgDefinedId,Username,Email,End-of-Line Indicator\n#1,#ada,a@x.org,#\n#2,#bo,b@x.org,#\n",
        ["ada", "bo"],
    ),
    "Microsoft Forms": (
        "ID,Start time,Email,Name,Login\n1,1/5/26 9:01,ada@x.org,Ada L,Yes\n"
        "2,1/5/26 9:02,anonymous,,No\n3,1/5/26 9:03,bo@x.org,Bo,No\n",
        TWO,
    ),
    "Eventbrite": (
        "Order #,First Name,Last Name,Attendee email,Buyer email\n7,Ada,L,ada@x.org,ada@x.org\n"
        "7,Bo,M,bo@x.org,ada@x.org\n8,Info Requested,Info Requested,Info Requested,c@x.org\n",
        TWO,
    ),
    "Outlook": ('Lovelace, Ada <ada@x.org>; "M, Bo" <bo@x.org>;', TWO),
    "Gmail": ("ada@x.org, Bo M <bo@x.org>", TWO),
}


def read_roster(data, column=None, heading_line=None, sheet=None):
    (roster := Roster()).read(data, column, heading_line, sheet)
    return roster


def zipped(name, data):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, data)
    return file.getvalue()


def short(value):
    return ascii(value)[:30]


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_gives_its_people(export):
    roster, names = EXPORTS[export]
    assert read_roster(roster).names == names


@pytest.mark.parametrize(
    "roster",
    [
        "ada\nbo\njosé",
        "ada, bo, josé",
        "ada;bo;josé;\n",
        " ada\u00a0\r\n\r\n\u200bbo\rjose\u0301\n\nADA\n",
        "name\nada\nbo\njosé\n",
        "Roster\nUser Name\nada\nbo\njosé\n",
        "GPU workshop\n\nada\nbo\njosé\n",
        "GPU workshop, March\n\nusername\nada\nbo\njosé\n",
        "Workshop\nusername\nada\nbo\njosé\nTotal: 3",
        "Workshop;;\n;;\nNo.;Name;Paid\n1;ada;1,50\n2;bo;2,50\n;;\n3;josé;0,00\n",
        "Course:,CUDA\n\nUser,Role\nada,student\nbo,student\nUser,Role\njosé,student\n",
        "sep=|\nlogin|note\nada|a, b\nbo|c; d\njosé|\n",
        ',,\n,"USERNAME","Note"\n,"ada","two\nlines"\n,"bo",""\n,"josé","x"\n',
        "Name\tEmail\nada\ta@x.org\nbo\tb@x.org\njosé\tj@x.org",
        "Roster,Fall\nName:,CUDA\nDate:,Monday\nusername,x\nada,1\nbo,1\njosé,1\n",
        "name,github_username\nAda L,ada\nBo M,bo\nJosé N,josé\n",
        "```csv\nada\nbo\njosé\n```\n",
        "- ada\n- bo\n3. josé",
        "# who comes\nada\nbo\njosé\n\x1a",
        *(f"{heading}\nada\nbo\njosé" for heading in ("Benutzername", "用户名", "Nombre de pila")),
        *(TABLE.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16")),
        workbook(Class=[["Spring term"], [], ["No.", "Username"], *enumerate(NAMES)]),
    ],
    ids=short,
)
def test_an_untidy_roster_gives_the_same_names(roster):
    assert read_roster(roster).names == NAMES


@pytest.mark.parametrize(
    ("roster", "names"),
    [
        ("Correo electrónico\nada@x.org\nbo@x.org", TWO),
        ("Příjmení;E-mail\nČapek;ada@x.org\nNovák;bo@x.org", TWO),
        ("Příjmení;E-mail\nČapek;ada@x.org\nNovák;bo@x.org".encode("cp1250"), TWO),
        ("Ada L,ada@x.org\nBo M,bo@x.org", TWO),
        ("Name,Surname,Email\nAda,L,ada@x.org\nBo,M,bo@x.org", TWO),
        ("Our class\nAda L <ada@x.org>\nBo M <bo@x.org>", TWO),
        ("ada\nstudent\nuser\nlogin\nbo", ["ada", "student", "user", "login", "bo"]),
        ("ada,Ada L\nstudent,Stu D\nbo,Bo M", ["ada", "student", "bo"]),
        ("ada, student, bo", ["ada", "student", "bo"]),
        ("Ada\nBo\nStudent\nCy", ["Ada", "Bo", "Student", "Cy"]),
        ("Ada Lovelace\nBo Diddley", ["Ada Lovelace", "Bo Diddley"]),
        ('007\n="0042"', ["007", "0042"]),
        ("Ada\nbo\nada", ["Ada", "bo"]),
        ("Ada L (ada@x.org)\nBo M (bo@x.org)", TWO),
        ("'ada@x.org'\nmailto:bo@x.org", TWO),
        (
            workbook(A=[["Login"], [12345], [12346.0], [78], ["9.0"]]),
            ["12345", "12346", "00078", "9"],
        ),
    ],
    ids=short,
)
def test_names_are_found(roster, names):
    assert read_roster(roster).names == names


def test_what_is_assumed_or_left_out_is_said():
    assert read_roster(CANVAS).notes == [
        'User names were read from column 4, "SIS Login ID".',
        'Full names were read from "Student".',
        'Sections were read from "Section".',
    ]
    points, tester = read_roster(CANVAS).left_out
    assert points == "Line 2 (Points Possible, 10.00) is left out: it has no user name."
    assert tester.startswith("Line 5 (Student, Test") and "test student" in tester
    assert "spaces and all" in read_roster("ada bo cy").notes[0]
    assert '"kennung" is a learner too' in read_roster("kennung\nada\nbo").notes[0]
    assert '"cs101" is a learner too' in read_roster("cs101\nada\nbo").notes[0]
    assert read_roster("Login,Mark\nada,1\nbo,2\nAverage,1.5").notes[-1].endswith("too: Average.")
    assert "line 2 (ada, bo)" in read_roster("Login\nada,bo\ncy", column="1").notes[-1]
    said = read_roster("My list\nusername\nada\n#N/A\n1.23457E+11\nAda").left_out
    assert [each.rpartition(": ")[2] for each in said] == [
        "it is a title or heading.",
        '"#N/A" is no user name.',
        '"1.23457E+11" is no user name.',
        "it repeats line 3.",
    ]


@pytest.mark.parametrize(
    ("roster", "question", "answer", "names"),
    [
        ("login,username\nada,al", '1 "login", 2 "username"', {"column": "UserName"}, ["al"]),
        ("First name,Last name\nAda,L", '1 "First name", 2 "Last name"', {"column": "1"}, ["Ada"]),
        ("Name,Seat\nAda L,a1", '2 "Seat"', {"column": "seat"}, ["a1"]),
        ("ada,student\nbo,ta", '1 "ada", 2 "student"', {"column": "1"}, ["ada", "bo"]),
        ("Ada L,yes\nBo M,no", "Which column", {"column": "1"}, ["Ada L", "Bo M"]),
        ("Nimi;Tunnus\nAda L;ada\nBo M;bo", '2 "Tunnus"', {"column": "Tunnus"}, ["ada", "bo"]),
        ("ada\nbo\ncy dee\neve", "cy dee", {"column": "1"}, ["ada", "bo", "cy dee", "eve"]),
        ("Email,Account\nada@x.org,Active\nbo@x.org,Active", "Which", {"column": "Email"}, TWO),
        ("Email,Login\nada@x.org,5.1.2026\nbo@x.org,Never", "Which", {"column": "Email"}, TWO),
        ("Name,Tutor's email\nAda L,ada@x.org\nBo M,bo@x.org", "Which", {"column": "2"}, TWO),
        ("tunnus,nimi\nada,Ada L\nbo,Bo M", "a heading", {"heading_line": 1}, ["ada", "bo"]),
        ("Nimi;Posti\nL;ada@x.org\nM;bo@x.org", '"Posti" a heading', {"heading_line": 1}, TWO),
        ("Email\nada@x.org, c@x.org\nbo@x.org", "line 2 .*c@x.org", {"column": "1"}, TWO),
        ("Name,Login\nLovelace, Ada,ada\nBo M,bo", "line 2", {"column": "3"}, ["ada"]),
        ("Nr,Login\n1,Ja\n2,Nein\n3,Ja", "only these: Ja, Nein", {"column": "1"}, ["1", "2", "3"]),
        ("Column1\nada\nbo", '"Column1" a heading', {"heading_line": 1}, ["ada", "bo"]),
        ("email1\nada@x.org\nbo@x.org", '"email1" a heading', {"heading_line": 1}, TWO),
        ("Kennung\nS123\nS124", "a heading", {"heading_line": 1}, ["S123", "S124"]),
        ("Tunnus\nada\nbo", '"Tunnus" a heading', {"heading_line": 1}, ["ada", "bo"]),
        ("Cy\nada\nbo", '"Cy" a heading', {"heading_line": 0}, ["Cy", "ada", "bo"]),
        ("学号\nAda\nBo", '"学号" a heading', {"heading_line": 1}, ["Ada", "Bo"]),
        ("matrikel\n1001\n1002", "a heading", {"heading_line": 1}, ["1001", "1002"]),
        ("posta\nada@x.org\nbo@x.org", "a heading", {"heading_line": 1}, TWO),
        (workbook(A=[["ada"]], B=[["bo"]]), "sheet is the roster: A, B", {"sheet": "B"}, ["bo"]),
    ],
    ids=short,
)
def test_a_doubt_is_a_question_that_an_option_answers(roster, question, answer, names):
    with pytest.raises(Question, match=question) as asked:
        read_roster(roster)
    assert f"--{min(answer).replace('_', '-')} (roster_{min(answer)} " in asked.value.message
    assert read_roster(roster, **answer).names == names


@pytest.mark.parametrize(
    ("roster", "cause"),
    [
        ("", "no names"),
        ("username,email\n", "no names"),
        ("username\n#N/A", "no names. Line 2"),
        ('username,name\nada,"Ada L\nbo,Bo M\n', "Line 2 .* stray quote"),
        ("ada\nbo, cy\ndee", "Which column"),
        ("ada,Email\nbo,Phone", "Which column"),
        ("ada\nbo, Cy\ndee", "Which column"),
        ("username\nčapek".encode("cp1250"), 'not UTF-8.*"CSV UTF-8" or .xlsx'),
        ("username\nışık".encode("cp1254"), "not UTF-8"),
        (TABLE.encode("cp1252"), "not UTF-8"),
        ("username,姓名\n猫,张三".encode("gbk"), "not UTF-8"),  # Alone, that name is valid UTF-8.
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0", r"\.xls or PDF"),
        (b"%PDF-1.4\n", r"\.xls or PDF"),
        (zipped("content.xml", "<office/>"), r"\.ods"),
        (workbook(A=[["ada"]])[:-40], "damaged"),
        (zipped("xl/workbook.xml", b" " * (MAX_UNPACKED_BYTES + 1)), "unpacks to over 10 MiB"),
        ("\n".join(f"u{n}" for n in range(1001)), "over 1000 names"),
        ("x" * (MAX_BYTES + 1), "over 1 MiB"),
    ],
    ids=lambda value: short(value)[:12],
)
def test_a_wrong_roster_is_refused_with_the_cause(roster, cause):
    with pytest.raises(AchError, match=cause):
        read_roster(roster)


@given(
    names=st.lists(st.from_regex(r"[a-z]{2,8}[0-9]", fullmatch=True), min_size=1, unique=True),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    note=st.text("aé ,;|\"'\n", max_size=8),
    titled=st.booleans(),
)
def test_whatever_a_spreadsheet_saves_is_read(names, delimiter, quoting, encoding, note, titled):
    text = io.StringIO()
    rows = [["Class list, é", ""], ["", ""]] * titled + [["Note", "Username"]]
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting)
    writer.writerows([*rows, *([note, name] for name in names + names)])
    assert read_roster(text.getvalue().encode(encoding)).names == names


CELLS = ["ada", "Bo", "a b", "a@x.org", "name", "email", "user", "7", "#", "", '"', "<a@x>"]


@given(
    data=st.binary(max_size=60)
    | st.lists(st.lists(st.sampled_from(CELLS), max_size=3).map(",".join)).map("\n".join),
    column=st.sampled_from([None, "1", "2", "name"]),
    heading_line=st.sampled_from([None, 0, 1, 2]),
)
def test_every_row_is_a_name_or_the_heading_or_said_to_be_left_out(data, column, heading_line):
    try:
        roster = read_roster(data, column, heading_line)
    except AchError as error:
        assert error.status == 400
        return
    assert all(name.strip() and name.isprintable() for name in roster.names)
    assert len(roster.names) + len(roster.left_out) + bool(roster.heading.line) == len(roster.rows)


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("Ada <ada@x.org>, bo, Cy <cy@x.org>", ["ada@x.org", "bo", "cy@x.org"]),
        ("Ada,Lovelace,ada@x.org", None),
    ],
)
def test_a_single_line_neither_drops_nor_invents_a_learner(line, names):
    if names:
        assert read_roster(line).names == names
    else:
        with pytest.raises(Question):
            read_roster(line)


@pytest.mark.parametrize(
    "text, full_name",
    [
        ('Student,ID,SIS Login ID,Section\n    Points Possible,,,\n"L, Zoë",1,zl,B', "L, Zoë"),
        ("First name,Last name,ID number,Email address,Groups\nZoë,L,1,zl@x.edu,B", "Zoë L"),
        ("Term 1\n\nNAME;VORNAME;Benutzername;Gruppe;\nL; Zoë ;zl;B;", "Zoë L"),
        ("section\tusername\tfull_name\tgroup\nB\tzl\tZoë  L\tother", "Zoë L"),
    ],
)
def test_full_names_and_sections(text, full_name):
    (roster := Roster()).read(text, None, None, None)
    assert [*roster.particulars.values()] == [{"full_name": full_name, "section": "B"}]


def test_damaged_full_names_are_not_kept():
    (roster := Roster()).read(
        "username,name,section\nzl,Zoë L,B".encode("cp1252"), None, None, None
    )
    assert roster.particulars == {"zl": {"section": "B"}}
    assert "not UTF-8" in " ".join(roster.notes)
