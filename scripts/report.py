"""`npuwave report FOLDER -o FILE` becomes `report.py PROGRAM FOLDER [FILE]`, which keeps to its exit statuses."""
import contextlib
import fcntl
import importlib.util
import os
import signal
import sys
import traceback
from pathlib import Path

from pages import BadInput
from pages.inputs import reading

PACKAGES = {"jinja2": "python3-jinja2", "matplotlib": "python3-matplotlib"}
RUN, SWEEP = "summary.json", "results.csv"
MARK = b'<meta name="generator" content="npuwave">'
BAD_INPUT, NOT_WRITTEN, INTERRUPTED = 2, 4, 130


def complain(status: int, message: str) -> int:
    print(f"npuwave: {message}", file=sys.stderr)
    return status


def find_subject(operand: Path) -> Path:
    """A run's summary or a sweep's table. By default, runs and sweeps of one scenario share a folder."""
    if operand.name in (RUN, SWEEP) and not operand.is_dir():
        return operand
    found = {operand / name: (operand / name).stat() for name in (RUN, SWEEP) if (operand / name).is_file()}
    for trace in operand.glob("trace.nwt*"):  # all that a killed run leaves
        found.setdefault(operand / RUN, trace.stat())
    if not found:
        cause = f"has neither {RUN} nor {SWEEP}" if operand.is_dir() else "is no folder"
        raise BadInput(f"{operand} {cause}: name the output folder of a run or a sweep")
    newest, *others = sorted(found, key=lambda path: -found[path].st_mtime_ns)
    for other in others:
        complain(0, f"warning: drawing {newest}, which is the newer; to draw the other, name {other}")
    return newest


def hold(folder: Path) -> None:
    """Until this process ends, no run replaces the folder's files."""
    with contextlib.suppress(OSError):  # a file system that has no locks is used without
        fcntl.flock(os.open(folder, os.O_RDONLY | os.O_DIRECTORY), fcntl.LOCK_SH)


def draw(program: str, subject: Path) -> str:
    from pages import run, sweep  # only once the packages are known to be there
    return run.page(program, subject) if subject.name == RUN else sweep.page(subject)


def is_foreign(path: Path) -> bool:
    if not path.is_file():
        return False
    with reading(path), open(path, "rb") as file:
        return MARK not in file.read(1024)


def write(path: Path, page: str) -> None:
    """The file takes its name only when it is whole."""
    draft = Path(f"{path}.{os.getpid()}.part")
    if path.is_symlink() or (path.exists() and not path.is_file()):
        raise OSError(0, "it is not a plain file")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        draft.write_text(page, encoding="utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def main(program: str, operand: str, output: str = "") -> int:
    lacking = " ".join(package for module, package in PACKAGES.items() if not importlib.util.find_spec(module))
    if lacking:
        return complain(NOT_WRITTEN, f"a report needs packages that {sys.executable} lacks.\n"
                                     f"On Debian: sudo apt-get install {lacking}")
    if output and not output.lower().endswith((".html", ".htm")):
        return complain(BAD_INPUT, f"{output}: a report's name must end in .html")
    try:
        with reading(Path(operand)):
            subject = find_subject(Path(operand))
        hold(subject.parent)
        page = draw(program, subject)
        path = Path(output) if output else subject.with_name("report.html")
        if not output and is_foreign(path):
            raise BadInput(f"{path} is in the way, and is not known as npuwave's own: move it, or give -o FILE")
    except BadInput as error:
        return complain(BAD_INPUT, str(error))
    try:
        write(path, page)
    except OSError as error:
        return complain(NOT_WRITTEN, f"cannot write {path}: {error.strerror}")
    try:
        os.write(1, b"Wrote " + bytes(path) + b"\n")
    except OSError as error:
        return complain(NOT_WRITTEN, f"cannot write to standard output: {error.strerror}")
    return 0


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # more would only spin
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        sys.exit(main(*sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except Exception:  # Python's own status, 1, would mean that the simulated program is wrong
        sys.exit(complain(NOT_WRITTEN, f"internal fault\n{traceback.format_exc()}"))
