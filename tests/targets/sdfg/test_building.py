import dace

from covfuzz.targets.sdfg.building import Built

HELPERS = """
def refuse(value):
    raise TypeError("not that")

def make_bad_value(graph):
    refuse(None)

def hand_on(value):
    refuse(value)
"""
PASSES = """
def first(helper):
    helper("graph")

def second(helper):
    helper("graph")
"""


def sites(helper):
    exec(HELPERS, helpers := {"__name__": "dace.helpers"})
    exec(PASSES, passes := {"__name__": "dace.codegen"})
    found = set()
    for name in ("first", "second"):
        try:
            passes[name](helpers[helper])
        except TypeError as error:
            found.add(Built({"dace": dace}, False).blame(error, name, "dace.codegen").site)
    return found


def test_a_helper_that_makes_a_bad_argument_is_one_bug_whoever_calls_it():
    assert sites("make_bad_value") == {"TypeError in dace.helpers.make_bad_value"}


def test_callers_that_each_give_a_bad_argument_stay_apart():
    for helper in ("hand_on", "refuse"):
        assert sites(helper) == {"TypeError in dace.codegen.first", "TypeError in dace.codegen.second"}
