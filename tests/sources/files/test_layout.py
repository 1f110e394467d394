import random

import pytest

from comoment._errors import ComomentError
from comoment._sources.files import file

BODY = "Ann,1,2.5\nBob,2,4.5\nCy,3,5.25\nDi,4,4\n"
TABLE = "name,x,y\n" + BODY
XY = {"x": [1, 2, 3, 4], "y": [2.5, 4.5, 5.25, 4]}
PAIRS = "1,2.5\n2,4.5\n3,5.25\n4,4\n"


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff" + TABLE,
        "\n\n" + TABLE + "\n\n",
        TABLE.rstrip(),
        TABLE + "\x1a",
        TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        TABLE.replace("\n", "\r\r\n"),
        TABLE.replace("\n", ",\n"),
        TABLE.replace("\n", ",,,\n"),
        "name,x,y\n" + BODY.replace("\n", ",\n"),
        "name,x,y,\n" + BODY,
        TABLE.replace("4.5\n", "4.5,\n"),
        TABLE.replace(",", ";"),
        TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace(",", "\t"),
        TABLE.replace(",", "\t").replace(".", ","),
        TABLE.replace(",", " , "),
        TABLE.replace(",", " "),
        TABLE.replace(",", "    ").replace(".", ","),
        "sep=:\n" + TABLE.replace(",", ":"),
        "sep=;\r\n" + TABLE.replace(",", ";"),
        "Sales\n" + TABLE,
        "Sales, by person, in 2024\n\n" + TABLE,
        "Sales,,\n,,\n" + TABLE,
        "Exported,2024-01-05\nRows,4\n" + TABLE,
        "Exported,2024-01-05,\nRows,4,\nBy,Eve,\n" + TABLE,
        "Exported:,2024-01-05\nRows:,4\n\nx,y\n" + PAIRS,
        "Sales report, 2024\nx,y\n" + PAIRS,
        "# made by hand, in a hurry\n# x in cm\n" + TABLE,
        "# a comment\n" * 300 + TABLE,
        "# x y\n" + PAIRS.replace(",", " "),
        "# x,y\n" + PAIRS,
        ",Measures,\n" + TABLE,
        "code,A1101,A4101\n" + TABLE,
        "name,x,y\n,cm,kg\n" + BODY,
        "name,x,y\n(text),(cm),(kg)\n" + BODY,
        "x,y\ncm,kg\n" + PAIRS,
        "x,y\n[widgets],[1000 t]\n" + PAIRS,
        TABLE.replace("Bob", "\n,,\n   \nBob"),
        TABLE.replace("Cy", "name,x,y\nCy"),
        TABLE.replace("Cy", "# checked so far\nCy"),
        TABLE + "\nSource: a survey, 2024\n* provisional\n",
        TABLE + "Note: x is in cm,,\n",
        TABLE + "(4 rows)\n",
        TABLE + "Data as of March,,\nSource: us,,\nProvisional,,\n",
        "x\ty\n" + PAIRS.replace(",", "\t") + "Source: us\n" * 6,
        TABLE + "Total,10,16.25\n",
        TABLE + "Total,10,16.25\nMean,2.5,4.06\n\nSource: us\n",
        TABLE + "合計,10,16.25\n注）速報値\n",
        TABLE + ",10,16.25\n",
        "x,y\n" + PAIRS + "Total,16.25\n",
        '"x","y"\n"1",1,2.5\n"2",2,4.5\n"3",3,5.25\n"4",4,4\n',
        ",x,y\n0,1,2.5\n1,2,4.5\n2,3,5.25\n3,4,4\n",
        "x y\n" + BODY.replace(",", " "),
        "  x    y\n1 1 2.50\n2 2 4.50\n3 3 5.25\n4 4 4.00\n",
        "x\ty\n1\t1\t2.5\n2\t2\t4.5\n3\t3\t5.25\n4\t4\t4\n",
        "           x    y\nMazda RX4  1 2.50\nValiant    2 4.50\nMerc 240D  3 5.25\nFiat 128   4 4.00\n",
        "home town x    y\nNew York  1  2.5\nRio       2  4.5\nSan Jose  3 5.25\nOslo      4    4\n",
        "| name | x | y |\n|---|--:|--:|\n" + "".join(f"| {r.replace(',', ' | ')} |\n" for r in BODY.split()),
        "# The figures\n# were taken by hand, and may\n# be revised at any later time\n#\n# x y\n"
        + PAIRS.replace(",", " "),
        "% Made up\n%  Jan Feb\n% 2.5 3.5\n% so much for the seasons\n% x, y\n \n" + PAIRS.replace(",", " "),
        "x y\n" + PAIRS.replace(",", " ") + "\nDivide by 100 to get degrees\n",
        "x,y\n16N,16N\n" + PAIRS,
        "name,x,y\nUnits,cm,kg\nkey,var_x,var_y\n" + BODY,
        "```csv\n" + TABLE + "```\n",
        TABLE.replace("Ann", '"Ann, ""the\nfirst"""').replace("Bob", '"Big" Bob').replace("Cy", '5" Cy'),
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(text, read):
    assert read(text, ["x", "y"]) == XY


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp932", "euc-jp"])
def test_the_encoding_is_recognized(encoding, save, columns):
    path = save("都道府県,人口の合計\n北海道,1\n青森県,2\n", encoding=encoding)
    assert columns(path) == {"都道府県": ["北海道", "青森県"], "人口の合計": [1, 2]}


def test_a_given_encoding_is_used_or_refused(save, columns):
    path = save("Größe,x\n1,2\n", encoding="mac_roman")
    assert list(columns(path, encoding="mac_roman")) == ["Größe", "x"]
    with pytest.raises(ComomentError, match="line 1: this is not utf-8.*--encoding"):
        file(path, encoding="utf-8")
    with pytest.raises(ComomentError, match='no encoding "zip"'):
        file(path, encoding="zip")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,2\n3,4\n", {"x0": [1, 3], "x1": [2, 4]}),
        ("5.1,a\n4.9,a\n4.7,b\n", {"x0": [5.1, 4.9, 4.7], "x1": ["a", "a", "b"]}),
        ("0,1\n2.5,3\n4,1\n", {"0": [2.5, 4], "1": [3, 1]}),
        ("land,2019,2020\nA,1.5,3\nB,4,1\n", {"land": ["A", "B"], "2019": [1.5, 4], "2020": [3, 1]}),
        ("dose,10,20\nA,1.5,3\nB,4,1\n", {"dose": ["A", "B"], "10": [1.5, 4], "20": [3, 1]}),
        ("a,b\n2010,2011\n5,7\n9,3\n", {"a": [2010, 5, 9], "b": [2011, 7, 3]}),
        ("m,year\nkg,(cm)\n1,2\n", {"m": [1], "year": [2]}),
        ("Sales\n2019,a,b\n7,53.32,50\n8,24.28,90\n", {"2019": [7, 8], "a": [53.32, 24.28], "b": [50, 90]}),
        ("# Made up\n# t (s) v\n1 2\n3 4\n", {"t (s)": [1, 3], "v": [2, 4]}),
        ("Sales in 2024\nage,x\n99,1\n45,2\n", {"age": [99, 45], "x": [1, 2]}),
        ("1st,2nd\n1,2\n3,4\n", {"1st": [1, 3], "2nd": [2, 4]}),
        ("x\n1\n2.5\n", {"x": [1, 2.5]}),
        ("x\n1,5\n2,25\n", {"x": [1.5, 2.25]}),
        ("net sales\n1\n2\n", {"net sales": [1, 2]}),
        ("x,y\n1,2\n", {"x": [1], "y": [2]}),
        ("x,y\n", {"x": [], "y": []}),
        ("a,b\nred,big\nblue,small\n", {"a": ["red", "blue"], "b": ["big", "small"]}),
        ("who,x\nAnn,\nBob,NA\nCy,3\nDi,\n", {"who": ["Ann", "Bob", "Cy", "Di"], "x": [None, None, 3, None]}),
        ("x,y\n,1\n,2\n3,4\n5,6\n", {"x": [None, None, 3, 5], "y": [1, 2, 4, 6]}),
        ("x,x,x_2\n1,2,3\n", {"x": [1], "x_3": [2], "x_2": [3]}),
        ('" a\nb ",^c$,*\n1,2,3\n', {"a b": [1], "^c$": [2], "*": [3]}),
        (
            ",2019,,2020,\nland,m,f,m,f\nA,1,2,3,4\nB,5,6,7,8\n",
            {"land": ["A", "B"], "2019 m": [1, 5], "2019 f": [2, 6], "2020 m": [3, 7], "2020 f": [4, 8]},
        ),
        (
            "a    b    c\n1    2    3\n4         6\n7    8    9\n",
            {"a": [1, 4, 7], "b": [2, None, 8], "c": [3, 6, 9]},
        ),
        (
            "firm,x\nBP,5\nEni,9\nShell,30\nTotal,7\n",
            {"firm": ["BP", "Eni", "Shell", "Total"], "x": [5, 9, 30, 7]},
        ),
        ("sex,x\nM,1\nTotal,1\nM,2\nTotal,4\n", {"sex": ["M", "Total", "M", "Total"], "x": [1, 1, 2, 4]}),
    ],
)
def test_names_and_rows_are_told_apart(text, expected, read):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,x\nAnn,1O\nBob,2\nCy,3\n", 'line 2: column "x" holds "1O"'),
        ("name,x\nAnn,abc\nBob,2\nCy,3\n", 'line 2: column "x" holds "abc"'),
        ("x,y\n1O,2\n3,4\n5,6\n", 'line 2: column "x" holds "1O"'),
        ("x,y\n1,2\n3,4\n5,6\n1O,7\n", 'line 5: column "x" holds "1O"'),
        ("x,y\n1,2\n3,4\n5,6\nl0,7\n", 'line 5: column "x" holds "l0"'),
        ("x,y\n1,2\n3,4,5\n6,7\n", "line 3: the row has 3 cells, but the table has 2 columns"),
        ("x,y,z\n1,2,3\n4,5\n6,7,8\n", "line 3: the row has 2 cells.*--fill"),
        ("x,y,z\n1,2,3\n6,7,8\n4,5", "line 4: the row has 2 cells"),
        ("x,y\n1,2,5\n2,3,7\n3,4,1\n", "line 2: the row has 3 cells"),
        ("name,x\nAnn,1,5\nBob,2,5\n", "line 2: the row has 3 cells"),
        ("a,b,c\n1,2,\n1,234,5,\n4,5,6\n7,8,9\n", "line 3: the row has 4 cells"),
        ('x,name\n1,"Ann\n2,Bob\n3,Cy\n', "line 2: a quote opens here"),
        (
            "x,y\n1,2\n3,4\n5,6\n\nu,v\n7,8\n9,10\n",
            'line 6: another table seems to start at "u, v".*--table 1',
        ),
        ("day,x\nunknown,9\n2001-01-01,4\n2002-01-01,5\n2002-01-02,5\n", 'line 2: column "day"'),
        ("name,x,y\nCy,1,2\nDi,3,4\nAnn,absent,sick\nFlo,3,3\n", 'line 4: column "x" holds "absent"'),
        ("", "is empty"),
        (",,\n \n", "is empty"),
    ],
)
def test_a_fault_is_refused_with_its_line(text, message, read):
    with pytest.raises(ComomentError, match=message):
        read(text)


def test_aligned_figures_that_run_together(read):
    rows = [f"{at:3}{at / 2:5.1f}{at:5}\n" for at in range(9)]
    rows[4:6] = ["  4  2.0*****\n", "  5-99.5-1000\n"]
    found = read("  a    b    c\n" + "".join(rows))
    assert (found["b"][4:6], found["c"][4:6]) == ([2, -99.5], [None, -1000])


def test_prose_in_comments_names_no_columns(read):
    text = "# Made up\n# by hand for a test\n# of nothing at all\n# and no more than that\n1 2\n3 5\n"
    assert read(text) == {"x0": [1, 3], "x1": [2, 5]}


def test_rows_that_describe_each_series_are_part_of_the_header(read):
    text = "Unit,$,$\nNo. Obs,2,2\nSeries,A59V,A60W\n2020-02-15,1.5,2\n2020-05-15,3,4\n2020-08-15,3,5\n"
    assert read(text, ["A59V"]) == {"A59V": [1.5, 3, 3]}


def test_wavelengths_are_names(read):
    names = [str(400.5 + 2 * step) for step in range(8)]
    assert list(read(",".join(names) + "\n3,1,4,1,5,9,2,6" * 3)) == names


def test_options_override_the_inference(read):
    assert read("1,2\n3,4\n", header=1) == {"1": [3], "2": [4]}
    assert read("0,1\n3,4\n", header="none") == {"x0": [0, 3], "x1": [1, 4]}
    assert read("a,b\nx,y\n3,4\n", header="1") == {"a": [3], "b": [4]}
    assert read("x~y\n3~4\n", delimiter="~") == {"x": [3], "y": [4]}
    assert read("x,y,z\n1,2,3\n4,5\n", fill=True)["z"] == [3, None]
    assert read("x,y,z\n1,2,3\n4,5\n6,7\n8,9\n", fill=True)["z"] == [3, None, None, None]
    assert read(TABLE + "Total,10,16.25\n", keep_totals=True)["x"] == [1, 2, 3, 4, 10]


@pytest.mark.parametrize(
    "options",
    [
        {"header": 0},
        {"header": 99},
        {"decimal": "x"},
        {"delimiter": "ab"},
        {"format": "doc"},
        {"date_order": "x"},
    ],
)
def test_a_wrong_option_is_named(options, read):
    with pytest.raises(ComomentError, match="--" + next(iter(options)).replace("_", "-")):
        read(TABLE, **options)


def test_skipped_rows_are_noted_once(save, columns):
    source = file(save("Sales\n" + TABLE + "Total,10,16.25\nSource: us\n"))
    assert columns(source) == columns(source)
    total, footnote = sorted(source.notes())
    assert 'line 8 ("Source: us") as a footnote' in footnote
    assert "line 7" in total
    assert "--keep-totals" in total
    assert source.details()["header"] == "line 2"


def test_any_text_gives_a_table_or_a_refusal(read):
    generator = random.Random(0)
    pieces = [
        *',,,;\t "\n\n\n\r|#-.%',
        "1",
        "2.5",
        "1,234",
        "x",
        "y",
        "NA",
        "2020",
        "1/2/2024",
        "Total",
        "é",
        "\0",
    ]
    outcomes = set()
    for _ in range(300):
        text = list(TABLE) if generator.random() < 0.5 else []
        for _ in range(generator.randrange(4 if text else 40)):
            text.insert(generator.randint(0, len(text)), generator.choice(pieces))
        try:
            outcomes.add(len({len(column) for column in read("".join(text)).values()}))
        except ComomentError:
            outcomes.add("refused")
    assert outcomes == {1, "refused"}


@pytest.mark.parametrize("mark", ",;")
def test_the_lines_of_quoted_remarks_have_no_say_in_the_delimiter(mark, read):
    remark = '"seen at\nlatitude:\t 18.85\nlongitude:\t -73.02\ncode:\t 2022\nthe ""end"""'
    rows = [mark.join([x, remark, y]) for x, y in zip("1234", "7586")]
    text = "\n".join([mark.join(["x", "remark", "y"]), *rows])
    assert read(text, ["x", "y"]) == {"x": [1, 2, 3, 4], "y": [7, 5, 8, 6]}
