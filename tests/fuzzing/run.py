"""Fuzzes a parser with atheris: `python -m tests.fuzzing.run TARGET FOLDER [SECONDS]`."""

import sys
from pathlib import Path


def main():
    import atheris

    with atheris.instrument_imports(include=["mhqa_plugin"]):
        from tests.fuzzing.targets import SEEDS, TARGETS

    name, folder, seconds = [*sys.argv[1:], 600][:3]
    (corpus := Path(folder, name)).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[name]):
        (corpus / f"seed-{number}").write_bytes(seed.encode())
    flags = [f"-max_total_time={seconds}", "-timeout=5", f"-artifact_prefix={corpus}-"]
    atheris.Setup([sys.argv[0], str(corpus), "-max_len=3000", *flags], TARGETS[name])
    atheris.Fuzz()


if __name__ == "__main__":
    main()
