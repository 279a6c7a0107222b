import os
import subprocess
import sys
from pathlib import Path


def test_bash_completes_the_names_of_targets(folder):
    script = """
    eval "$(covfuzz completion bash)"
    COMP_WORDS=(covfuzz fuzz c) COMP_CWORD=2
    _covfuzz_completion covfuzz
    echo "${COMPREPLY[@]}"
    """
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    offered = subprocess.check_output(["bash", "-c", script], cwd=folder, env=environment, text=True)
    assert offered.split() == ["compile", "calc_harness.py:calc"]
