"""Puts every question to the machine's GPU, which must be of sm_90, and writes its answers to a folder.

    PYTHONPATH=tests python3 tests/gpu/record.py tests/fixtures/h100

It needs nvcc, NumPy and pytest, and a build of the command.
"""

import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import instructions
import matrices
import numpy as np
from support import ptxas
from support.probes import PROBES, answers_in, build_probe, cases_of, write_answers
from support.questions import START, Kernel, ask, digest_of


def legal(questions, folder):
    """Those that ptxas accepts. It names the line of each that it refuses."""
    path = folder / "k.ptx"
    while True:
        path.write_text(Kernel(questions).text)
        result = ptxas(path, "sm_90a")
        if result.returncode == 0:
            return questions
        lines = {int(line) for line in re.findall(r"line (\d+); error", result.stderr)}
        assert lines, result.stderr
        questions = [each for line, each in enumerate(questions, START.count("\n") + 1) if line not in lines]


def record_topic(topic, questions, out):
    with tempfile.TemporaryDirectory() as folder:
        answers = ask(legal(list(dict.fromkeys(questions)), Path(folder)), "--device", "cuda")
    if topic == "approximations":
        np.savez_compressed(out / topic, **{question: words[:, :768] for question, words in answers.items()})
    else:
        write_answers(out / f"{topic}.txt", {each: digest_of(each, words) for each, words in answers.items()})


def record_probe(name, out):
    answers = {}
    with tempfile.TemporaryDirectory() as folder:
        program = build_probe(name, Path(folder))
        for case in cases_of(name):
            run = subprocess.run([program, case], capture_output=True, text=True, timeout=60, check=True)
            answers |= answers_in(run.stdout)
    write_answers(out / f"{name}.txt", answers)


def main():
    out = Path(sys.argv[1])
    out.mkdir(exist_ok=True)
    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(record_probe, name, out) for name in PROBES]
        topics = instructions.TOPICS | matrices.TOPICS
        jobs += [pool.submit(record_topic, topic, questions, out) for topic, questions in topics.items()]
    for job in jobs:
        job.result()


if __name__ == "__main__":
    main()
