import json

import coverage
import pytest

TARGET = "calc_harness.py:calc"


def test_run_gives_each_outcome(covfuzz, folder):
    for name, text in {"a": "print 1;", "b": "print 77;", "c": "{ { } }"}.items():
        (folder / f"{name}.calc").write_text(text)
    result = covfuzz("run", TARGET, ".", "--json", status=1)
    assert [(row["file"], row["outcome"]) for row in json.loads(result.stdout)] == [
        ("a.calc", "ok"),
        ("b.calc", "rejected"),
        ("c.calc", "crash"),
    ]
    assert "\x1b" not in result.stderr


def test_a_file_as_windows_saves_it(covfuzz, folder):
    (folder / "a b.calc").write_bytes(b"\xef\xbb\xbf\r\nprint 1;\r\n\r\nprint 77;\r\n")
    assert "a b.calc: rejected" in covfuzz("run", TARGET, "a b.calc").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fuzz", "validat"], "unknown target 'validat': choose validate, "),
        (["fuzz", TARGET, "--time", "soon"], "write one like 90s"),
        (["fuzz", TARGET, "-e", "("], "is no regular expression"),
        (["fuzz", TARGET, "--apply", "X"], "does not take --apply"),
        (["run", TARGET, "binary.calc"], "binary.calc:1: not UTF-8"),
        (["run", TARGET, "absent.calc"], "absent.calc: no such file"),
        (["run", "calc_harness.py:nothing"], "has no covfuzz.Target named nothing"),
        (["tmin", TARGET, "fine.calc", "-o", "out"], "shows no bug"),
        (["findings", "abc"], "no finding or target 'abc'"),
        (["cmin", TARGET], "run `covfuzz fuzz"),
    ],
)
def test_wrong_usage_gets_its_cause(covfuzz, folder, arguments, message):
    files = {"binary": b"\xff", "fine": b"{ }"}
    for name, content in files.items():
        (folder / f"{name}.calc").write_bytes(content)
    assert message in covfuzz(*arguments, status=2).stderr


def test_gen_repeats_with_a_seed(covfuzz, folder):
    covfuzz("gen", "calc.lark", "-n", 3, "--out", "out", "--seed", "x")
    texts = [path.read_text() for path in sorted((folder / "out").iterdir())]
    assert len(set(texts)) == 3
    assert covfuzz("gen", "calc.lark", "--seed", "x").stdout == texts[0]


def test_tmin(covfuzz, folder):
    (folder / "big.calc").write_text("let a = 4; { print 3; print 1 + max(2, a * 9); }")
    covfuzz("tmin", TARGET, "big.calc", "-o", "small.calc")
    assert (folder / "small.calc").read_text() == "print max(0 * 0);\n"


def test_the_commands_after_a_campaign(covfuzz, folder):
    covfuzz("fuzz", TARGET, "--runs", 600, "--seed", 1)
    findings = json.loads(covfuzz("findings", "--json").stdout)
    assert len(findings) == 2
    assert findings[0]["id"] in covfuzz("findings", TARGET).stdout
    assert "## The input, reduced" in covfuzz("findings", findings[0]["id"][:5]).stdout

    assert "entries, with" in covfuzz("cmin", TARGET).stdout
    assert 0 < len(list((folder / "corpus/calc").iterdir())) <= 3
    assert "0 failed" in covfuzz("run", TARGET).stdout

    covfuzz("coverage", TARGET, "--data-file", "data", "--html", "pages")
    measured = coverage.Coverage(folder / "data")
    measured.load()
    assert measured.analysis2(str(folder / "calc_compiler.py"))[3] == []
    assert (folder / "pages/index.html").exists()


def test_cmin_keeps_the_corpus_of_a_target_without_features(covfuzz, folder):
    with (folder / "calc_harness.py").open("a") as harness:
        harness.write("calc.instrument = []\n")
    (entry := folder / "corpus/calc/entry.calc").parent.mkdir(parents=True)
    entry.write_text("print 1;")
    assert "reports no features" in covfuzz("cmin", TARGET, status=2).stderr
    assert entry.exists()


def test_a_binary_file_in_a_folder_of_seeds_is_named_and_left_out(covfuzz, folder):
    (folder / "seeds").mkdir()
    (folder / "seeds/binary.calc").write_bytes(b"\xff")
    (folder / "seeds/fine.calc").write_text("print 1;")
    result = covfuzz("fuzz", TARGET, "seeds", "--runs", 5, "--jobs", 1, "--json")
    assert "binary.calc:1: not UTF-8" in result.stderr
    assert json.loads(result.stdout)["replayed"] == 1


def test_a_harness_can_wrap_a_built_in_target(covfuzz, folder, available):
    available("shuffle")
    (folder / "mine.py").write_text("from covfuzz.targets.shuffle.target import shuffle\nmine = shuffle()\n")
    result = json.loads(
        covfuzz("fuzz", "mine.py:mine", "--runs", 20, "--jobs", 1, "-e", ".", "--json").stdout
    )
    assert (result["execs"], result["harness_errors"]) == (20, 0)
