"""The manual's commands, examples and links. The info string of a code block determines how it is tested:

sh        It is run after the page's earlier blocks, in the same directory. "# exits N" gives a line's expected status.
console   The same for lines that begin with "$ ". The others must be in the output, except for numbers and "...".
sh slow   It is slow, or needs more than the program and coreutils. Only its commands and options must exist.
lua NAME  It is saved under that name.
lua       It is run if it is a whole scenario or netlist, and otherwise only parsed.
python    It is run.
"""
import os
import re
import shutil
import subprocess
import sys

from support import TIMEOUT_SECONDS, PROGRAM, ROOT, CliTestCase

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(.*?)\n(.*?)^```$", re.M | re.S)
TOOLS = "cat cp cut grep head mkdir printf sed sort tail".split()
VIEWERS = {"gtkwave": 'test -s "$1"', "jq": "cat", "dot": "cat"}


def normalize_text(text):
    """Masks numbers, which change with calibration, and collapses whitespace."""
    return " ".join(re.sub(r"\d[\d.]*( [mun]s\b)?", "0", text).split())


def find_anchors(page):
    titles = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


class Manual(CliTestCase):
    def create_working_directory(self, name):
        """Creates a directory that resembles the source root, and a PATH with only TOOLS, VIEWERS and npuwave."""
        self.working_directory = self.directory / name
        tools = self.working_directory / "build"
        tools.mkdir(parents=True)
        (tools / "npuwave").symlink_to(PROGRAM)
        (self.working_directory / "testbench").symlink_to(ROOT / "testbench")
        for tool in TOOLS:
            (tools / tool).symlink_to(shutil.which(tool))
        for viewer, body in VIEWERS.items():
            (tools / viewer).write_text(f"#!/bin/sh\n{body}\n")
            (tools / viewer).chmod(0o755)
        self.environment = {**os.environ, "PATH": str(tools), "PYTHONPATH": str(ROOT / "scripts")}

    def run_command(self, *arguments):
        process = subprocess.run(arguments, cwd=self.working_directory, env=self.environment, text=True,
                                 timeout=TIMEOUT_SECONDS, stdin=subprocess.DEVNULL, capture_output=True)
        self.assertEqual(process.returncode, 0, f"{process.stdout[-1000:]}{process.stderr}\nSee the top of {__file__}")
        return process.stdout

    def run_shell_block(self, text):
        text = re.sub(r"^(.*?) +# .*\bexits (\d+)$", r"status=0; \1 || status=$?; ((status == \2))", text, flags=re.M)
        return self.run_command("/bin/bash", "-eo", "pipefail", "-c", text.replace(" && ", "; "))

    def check_console_block(self, text):
        for command, expected_output in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
            output = normalize_text(self.run_shell_block(command))
            for part in re.split(r"^\.\.\.$", expected_output, flags=re.M):
                self.assertIn(normalize_text(part), output)

    def check_lua_block(self, text):
        path = self.working_directory / "example.lua"
        if re.search(r"^launch\b", text, re.M):
            path.write_text(text)
            self.run_command(PROGRAM, "run", path, "--no-trace")
        elif re.search(r"\bclock\(", text):
            path.write_text(text)
            self.run_command(PROGRAM, "netlist", path)
        else:
            path.write_text(f"return function(...) {text} end")
            self.run_command(PROGRAM, "describe", path)

    def test_examples(self):
        for page in PAGES:
            self.create_working_directory(page.stem)
            for info_string, text in BLOCK.findall(page.read_text()):
                with self.subTest(f"{page.name}: {text}"):
                    match info_string.split():
                        case ["sh"]:
                            self.run_shell_block(text)
                        case ["console"]:
                            self.check_console_block(text)
                        case ["lua"]:
                            self.check_lua_block(text)
                        case ["lua", name]:
                            (self.working_directory / name).write_text(text)
                        case ["python"]:
                            self.run_command(sys.executable, "-Bc", text)
                        case other:
                            self.assertIn(other, [[], ["sh", "slow"], ["c"], ["cpp"], ["csv"], ["json"], ["meson"],
                                                  ["text"]])

    def test_every_command_option_and_script_that_is_named_exists(self):
        options_by_command = {command: set(re.findall(r"(?<!\w)--?[a-z][\w-]*",
                                                      self.run_npuwave(command, "--help").stdout))
                              for command in self.run_npuwave("--complete", "").stdout.split()}
        for page in PAGES:
            text = page.read_text()
            code = [body.replace("\\\n", "")
                    for info_string, body in BLOCK.findall(text) if info_string.startswith("sh")]
            code = "\n".join(code + re.findall(r"`([^`]+)`", BLOCK.sub("", text)))
            for command, rest in re.findall(r"(?<![\w(-])npuwave ([a-z]+)([^\n|&;#)]*)", code):
                with self.subTest(f"{page.name}: npuwave {command}{rest}"):
                    self.assertIn(command, options_by_command)
                    self.assertLessEqual(set(re.findall(r" (--?[a-z][\w-]*)", rest)), options_by_command[command])
            for script in re.findall(r"(?<![\w/])scripts/[\w./]+", code):
                self.assertTrue((ROOT / script).exists(), f"{page.name}: {script}")

    def test_links(self):
        for page in PAGES:
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
                with self.subTest(f"{page.name}: {path}#{anchor}"):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, find_anchors(target))

    def test_the_module_reference_is_up_to_date(self):
        self.assertTrue((ROOT / "docs/reference.md").read_text() == self.run_npuwave("list", "--reference").stdout,
                        "stale; regenerate with: build/npuwave list --reference > docs/reference.md")

    def test_the_readme_names_every_page(self):
        self.assertEqual([page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()], [])
