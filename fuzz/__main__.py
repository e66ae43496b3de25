"""python -m fuzz TARGET [libFuzzer's options] [FILE to replay]"""

import sys
from pathlib import Path

import atheris

import fuzz

OPTIONS = ["-max_len=2048", "-timeout=60", "-rss_limit_mb=4096", "-print_final_stats=1"]


def main(name, *arguments):
    with atheris.instrument_imports(include=["sxml"]):
        target = fuzz.load(name)
        seeds = [*target.seeds(), *(path.read_bytes() for path in fuzz.findings(name))]
        for seed in seeds[:20]:  # sxml imports its parts on first use
            target.check(seed)

    corpus, found, words = Path("corpus", name), Path("findings", name), Path("corpus", f"{name}.dict")
    corpus.mkdir(parents=True, exist_ok=True)
    found.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    words.write_text("".join(f'"{_escaped(word)}"\n' for word in target.WORDS))

    if all(argument.startswith("-") for argument in arguments):
        arguments += (str(corpus),)
    dictionary = [f"-dict={words}"] if target.WORDS else []  # libFuzzer refuses an empty one
    atheris.Setup([name, *OPTIONS, *dictionary, f"-artifact_prefix={found}/", *arguments], target.check)
    atheris.Fuzz()


def _escaped(word):
    return "".join(f"\\x{byte:02x}" for byte in word.encode())


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in fuzz.TARGETS:
        sys.exit(f"usage: {__doc__}\nTARGET is one of {', '.join(fuzz.TARGETS)}")
    main(*sys.argv[1:])
