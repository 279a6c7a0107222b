import json
import signal
import subprocess
import sys
from xml.etree import ElementTree

TARGET = "calc_harness.py:calc"


def fuzz(covfuzz, status=0):
    arguments = ("--runs", 300, "--jobs", 1, "--seed", 1, "--json", "--fail-on-new")
    return json.loads(covfuzz("fuzz", TARGET, "seeds", *arguments, status=status).stdout)["findings"]


def seed(folder):
    (folder / "seeds").mkdir()
    for name, text in {"a": "{ { } }", "b": "print max(1 * 1);"}.items():
        (folder / f"seeds/{name}.calc").write_text(text)


def test_recheck_tells_what_is_fixed_and_a_bug_that_returns_is_new(covfuzz, folder):
    seed(folder)
    ids = {finding["summary"][:3]: finding["id"] for finding in fuzz(covfuzz, status=1)}
    compiler = folder / "calc_compiler.py"
    broken = compiler.read_text()

    def recheck():
        rows = json.loads(covfuzz("findings", "--recheck", "--json").stdout)
        return {row["id"]: (row["recheck"], row["fixed"]) for row in rows}

    compiler.write_text(broken.replace("    enter_block(text)\n", "").replace("IndexError", "TypeError"))
    assert recheck() == {ids["Key"]: ("fixed", True), ids["Ind"]: ("changed", False)}
    assert "[fixed]" in covfuzz("findings").stdout
    compiler.write_text(broken)
    assert [row["id"] for row in fuzz(covfuzz, status=1) if row["new"]] == [ids["Key"]]
    assert set(recheck().values()) == {("open", False)}


def test_a_muted_finding_is_not_new_even_when_it_is_found_afresh(covfuzz, folder):
    seed(folder)
    ids = [finding["id"] for finding in fuzz(covfuzz, status=1)]
    covfuzz("mute", *ids, "--reason", "by design")
    (folder / ".covfuzz/calc/findings").rename(folder / "elsewhere")
    assert [finding["muted"] for finding in fuzz(covfuzz)] == ["by design"] * 2
    covfuzz("unmute", ids[0])
    assert covfuzz("findings", TARGET).stdout.count("[muted: by design]") == 1


def test_a_replay_writes_junit_xml(covfuzz, folder):
    seed(folder)
    covfuzz("keep", next(finding["id"] for finding in fuzz(covfuzz, status=1)))
    (folder / "corpus/calc/passes.calc").write_text("print 1;")
    (folder / "corpus/calc/fails.calc").write_text("print max(1 * 1); { { } }")
    covfuzz("run", TARGET, "--junit", "out/results.xml", status=1)
    [suite] = ElementTree.parse(folder / "out/results.xml").getroot()
    assert [suite.get(name) for name in ("tests", "failures", "skipped", "errors")] == ["3", "1", "1", "0"]
    assert suite.find("testcase[failure]").get("name").endswith("fails.calc")


def test_cmin_that_is_interrupted_as_it_writes_loses_no_coverage(covfuzz, folder):
    (committed := folder / "corpus/calc").mkdir(parents=True)
    (work := folder / ".covfuzz/calc/corpus").mkdir(parents=True)
    (committed / "long.calc").write_text("let a = 1; print a + a + a;")
    (work / "short.calc").write_text("let a = 1;")
    die_at_the_first_write = (
        "import os, pathlib, covfuzz.cli\n"
        "real = pathlib.Path.replace\n"
        "pathlib.Path.replace = lambda path, to: "
        "os.kill(os.getpid(), 9) if 'corpus' in to.parts else real(path, to)\n"
        "covfuzz.cli.main()"
    )
    command = [sys.executable, "-c", die_at_the_first_write, "cmin", TARGET]
    assert subprocess.run(command, cwd=folder).returncode == -signal.SIGKILL
    assert [path.name for path in committed.glob("*.calc")] == ["long.calc"]
    covfuzz("cmin", TARGET)
    assert [path.read_text() for path in committed.glob("*.calc")] == ["let a = 1;"]


def test_a_hang_is_rechecked_under_the_timeout_that_found_it(covfuzz, folder):
    (folder / "calc_compiler.py").write_text(
        "from time import process_time as now\nRefusal = EOFError\n"
        "def compile_text(text):\n    end = now() + 1\n    while now() < end: pass\n"
    )
    (folder / "seed.calc").write_text("")
    covfuzz("fuzz", TARGET, "seed.calc", "--runs", 1, "--jobs", 1, "--timeout", 0.1)
    covfuzz("fuzz", TARGET, "--runs", 0)
    [row] = json.loads(covfuzz("findings", "--recheck", "--json").stdout)
    assert (row["kind"], row["recheck"], row["new"]) == ("hang", "open", True)
    assert "--timeout 0.1" in (folder / ".covfuzz/report.html").read_text()


def test_a_defect_in_a_hook_costs_only_the_reduction(covfuzz, folder):
    with (folder / "calc_harness.py").open("a") as harness:
        harness.write("calc.shortcuts = lambda tree, finding: 1 / 0\n")
    (folder / "seed.calc").write_text("{ { } }")
    result = json.loads(covfuzz("fuzz", TARGET, "seed.calc", "--runs", 1, "--jobs", 1, "--json").stdout)
    assert (result["harness_errors"], result["restarts"]) == (1, 0)
    assert [(row["confirmed"], row["flaky"]) for row in result["findings"]] == [(False, False)]
