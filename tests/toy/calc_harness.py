import covfuzz


def run(text):
    import calc_compiler

    try:
        calc_compiler.compile_text(text)
    except calc_compiler.Refusal as refusal:
        raise covfuzz.Rejected(str(refusal)) from None


calc = covfuzz.Target("calc.lark", run, instrument=["calc_compiler"], extension="calc", size=25, edits=0)
