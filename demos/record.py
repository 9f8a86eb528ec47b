"""Records the demos again, into this folder. It needs a GPU, PyTorch, torchvision and transformers."""

import argparse
import re
import shutil
import subprocess
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
# Recordings hold the paths of the scripts, so they run from a folder whose name says nothing about the machine.
FOLDER = Path("/tmp/demos")
TWO_RANKS = "torchrun --nproc-per-node 2"
JOBS = {
    "finetune": "-- python finetune.py",
    "finetune-traced": "--trace -- python finetune.py",
    "finetune-1": "-- python finetune.py",
    "finetune-2": "-- python finetune.py",
    "finetune-3": "-- python finetune.py",
    "cpu-only": "-- python cpu_only.py",
    "leak": "--trace -- python leak.py",
    "out-of-memory": "-- python leak.py --steps 2000",
    "spin": "-- python spin.py",
    "straggler": f"-- {TWO_RANKS} straggler.py",
    "hang": f"-- timeout 50 {TWO_RANKS} hang.py",
    "analysis": "-- python analysis.py",
    "starved": "-- python train.py",
    "starved-fixed": "-- python train.py --workers 12",
}


def tutorial_scripts() -> dict[str, str]:
    """finetune.py after each of the tutorial's changes, by the name of its demo."""
    script = (HERE / "finetune.py").read_text()
    tutorial = (HERE.parent / "docs/guides/tutorial.md").read_text()
    scripts = {}
    for number, change in enumerate(re.findall(r"^```diff\n(.*?)^```$", tutorial, re.DOTALL | re.MULTILINE), 1):
        lines = change.splitlines(keepends=True)
        before, after = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
        if script.count(before) != 1:
            raise ValueError(f"The tutorial's change {number} does not fit finetune.py:\n{change}")
        script = scripts[f"finetune-{number}"] = script.replace(before, after)
    return scripts


def record(name: str) -> None:
    shutil.copytree(HERE, FOLDER, ignore=shutil.ignore_patterns("*.gpuscope"), dirs_exist_ok=True)
    if script := tutorial_scripts().get(name):
        (FOLDER / "finetune.py").write_text(script)
    time.sleep(1)  # The driver lists the last job for a moment after it has ended.
    subprocess.run(
        ["gpuscope", "run", "--force", "-o", f"{name}.gpuscope", *JOBS[name].split()], cwd=FOLDER, check=False
    )
    shutil.copy(FOLDER / f"{name}.gpuscope", HERE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", choices=JOBS, help="the demos to record (default: all)")
    names = parser.parse_args().names or JOBS
    FOLDER.mkdir(exist_ok=True)
    # This is the other program whose lock hang.py waits for.
    with subprocess.Popen(["flock", "cache.lock", "cat"], stdin=subprocess.PIPE, cwd=FOLDER):
        for name in names:
            record(name)


if __name__ == "__main__":
    main()
