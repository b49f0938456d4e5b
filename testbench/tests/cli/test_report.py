"""npuwave report, with each page opened in Chromium."""
import json
import shutil
import subprocess
import unittest

from browser import Browser
from support import TIMEOUT_SECONDS, PROGRAM, ROOT, CliTestCase

MARKUP = '<b id="injected">$x^$ & {{ 1 }}</b></svg><script>console.log(1)</script>'

# It takes about `a` times `b` microseconds, and fails where that is 6.
PRODUCT = """
    local a, b, c, label = param("a", 1), param("b", 1), param("c", 0), param("label", "")
    local size, unused = param("size", 0), param("unused", 0)
    launch { blocks = 1, subs = 1, aiv = function() busy(V, 1650 * a * b + 100 * c + #label + size // 64) end }
    check(a * b ~= 6, "six " .. label)
    report("area_bytes", a * b * 1024)
    report("constant", 7)
"""
DOUBLING = """
    local x, y = gm("x", 1 << 18), gm("y", 1 << 18)
    launch { blocks = 2, aiv = function(c)
      copy(UB, x + c.index * 65536, 65536)
      set_flag(MTE2, V, 0); wait_flag(MTE2, V, 0)
      vadd(UB, UB, UB, 16384, "f32")
      set_flag(V, MTE3, 0); wait_flag(V, MTE3, 0)
      copy(y + c.index * 65536, UB, 65536)
    end }
    report("answer", 42)
"""


def setUpModule():
    global browser
    browser = Browser()
    unittest.addModuleCleanup(browser.close)


class ReportTestCase(CliTestCase):
    def run_simulation(self, command, scenario, *options, status=0):
        return self.run_json(command, self.write_file("k.lua", scenario), "--set=blocks=2", "--out=out", *options,
                             status=status)

    def open_report(self, directory="out"):
        """Renders and loads the report. Asserts no requests, no console messages and no horizontal overflow."""
        self.assertEqual(self.run_npuwave("report", directory).stdout, f"Wrote {directory}/report.html\n")
        for width in (400, 1120):
            self.assertEqual(browser.load_page(self.directory / directory / "report.html", width), ([], []))
            self.assertLessEqual(browser.evaluate_expression("document.documentElement.scrollWidth"), width)
        self.assertEqual(browser.get_texts("script, #injected"), [])
        self.assertNotRegex(browser.get_texts("main")[0], r"\b(nan|None)\b")

    def assert_shows(self, selector, *texts):
        """Asserts that each of `texts` is the full text of an element that matches `selector`."""
        self.assertLessEqual(set(texts), set(browser.get_texts(selector)), browser.get_texts(selector))

    def get_section_ids(self):
        return browser.evaluate_expression(
            "[...document.querySelectorAll('main [id]:not(svg *)')].map(element => element.id)")


class Sweeps(ReportTestCase):
    def run_sweep(self, *options, status=0):
        rows = self.run_simulation("sweep", PRODUCT, *options, status=status)
        self.open_report()
        return rows

    def test_one_parameter_has_a_line_for_the_time_and_each_varying_result(self):
        rows = self.run_sweep("--vary=a=4,1,2")
        self.assert_shows("h1", "The fastest point is a=1")
        self.assert_shows(".tile b", f"{rows[1]['time_ns'] / 1000:.4g} µs", "3 of 3")
        self.assertEqual(browser.get_texts("figcaption"), ["time", "area_bytes", "energy_j.total"])
        self.assert_shows("svg text", "time (µs)", "area_bytes (KiB)", "a")

    def test_a_module_parameter_is_shown_in_its_unit(self):
        self.run_sweep("--vary=launcher.start_latency=100,200cy", "--vary=size=1MiB,512KiB,4096")
        self.assert_shows("svg text", "launcher.start_latency (cycles)", "200", "4 KiB", "512 KiB", "1 MiB")
        self.assert_shows("#answer td", "4096, 512KiB, 1MiB")
        self.run_sweep("--vary=launcher.start_latency=0.5us,200ns", "--restart")
        self.assert_shows("svg text", "launcher.start_latency (ns)", "200", "500")
        self.run_sweep("--vary=launcher.start_latency=100,200ns", "--restart")
        self.assert_shows("svg text", "launcher.start_latency", "100", "200ns")

    def test_two_parameters_have_a_heat_map_with_the_failed_points(self):
        self.run_sweep("--vary=a=1:4:1", "--vary=b=1:3:1", status=1)
        self.assert_shows(".tile b", "10 of 12")
        cells = browser.get_texts("#plots figure:nth-child(4) text")
        index = cells.index("×") - 6
        self.assertEqual(cells[index:index + 12], "1 2 3 4 2 4 × 8 3 × 9 12".split())
        self.assert_shows("#failures td", "failed", "2", "a=2 b=3", "k.lua:4: check: six")

    def test_more_parameters_are_ranked_and_an_ineffective_one_is_not_plotted(self):
        self.run_sweep("--vary=unused=0,1", "--vary=c=0,1", "--vary=a=1,2", "--vary=b=1,4")
        self.assertEqual(browser.get_texts("#answer td code"), ["b", "a", "c", "unused"])
        self.assert_shows("#answer td", "It changed nothing.")
        self.assert_shows("svg text", "a", "b", "c")
        self.assertNotIn("unused", browser.get_texts("svg text"))

    def test_a_list_of_points_is_ranked(self):
        self.run_sweep("--points", self.write_file("p.csv", "a,b\n4,2\n1,3\n2,2\n"))
        self.assertEqual([text for text in browser.get_texts("#plots figure:first-child text") if ", " in text],
                         ["1, 3", "2, 2", "4, 2", "a, b"])

    def test_parameters_that_change_together_are_shown_together(self):
        self.run_sweep("--points", self.write_file("p.csv", "a,size\n1,64\n2,128\n4,256\n"), "--vary=b=1,2")
        self.assert_shows("#answer td", "a, size together", "1, 64; 2, 128; 4, 256", "b")
        self.assert_shows("#plots text", "a, size", "4, 256")

    def test_long_labels_stay_distinct(self):
        labels = [f"{'left ' * 12}{middle}{' right' * 12}" for middle in ("one", "four", "seven")]
        for options in ([f"--vary=label={','.join(labels)}"],
                        ["--points", self.write_file("p.csv", "\n".join(["name,a", *(f"{x},1" for x in labels)]))]):
            self.run_sweep(*options, "--restart")
            words = " ".join(browser.get_texts("#plots figure:first-child text"))
            for middle in "one", "four", "seven":
                self.assertIn(middle, words)

    def test_names_objectives_and_a_baseline(self):
        points = self.write_file("p.csv", "name,a,b\nsmall,1,1\nlarge,2,2\nslow,4,1\n")
        options = ["--points", points, "--set=c=1", "--seeds=2", "--baseline=large", "--maximize=area_bytes"]
        self.run_sweep(*options)
        self.assert_shows("h1", "The highest area_bytes is at name=large")
        self.assert_shows("#plots figure:first-child text", "small", "large", "slow")
        self.assertEqual([text for text in browser.get_texts("figcaption") if text],
                         ["area_bytes", "time", "speedup", "energy_j.total"])
        self.run_sweep(*options, "--minimize=a")
        self.assert_shows("h1", "The Pareto front has 2 points")
        self.assert_shows("#pareto td", "name=small", "name=large", "4 KiB")
        self.assert_shows("#pareto text", "slow", "area_bytes (KiB)")

    def test_a_single_point_and_no_successful_point(self):
        self.run_sweep("--vary=a=1")
        self.assertEqual(self.get_section_ids(), ["answer", "points"])
        self.run_sweep("--vary=a=6", "--vary=c=0,1", "--restart", status=1)
        self.assert_shows("h1", "No point succeeded")
        self.assertEqual(self.get_section_ids(), ["answer", "failures"])

    def test_sensitivity(self):
        rows = self.run_sweep("--sensitivity", "--only=launcher.*")
        self.assert_shows("h1", f"The time depends most on {rows[1]['parameter']}")
        self.assert_shows("svg text", f"{rows[1]['parameter']} = {rows[1]['from']}", rows[1]["to"], rows[2]["to"])
        self.assert_shows("#plots td", f"{rows[1]['to']}: {rows[1]['change_percent']:+.2f}%")
        self.assert_shows("#idle code", "launcher.dispatch_interval")
        self.run_sweep("--sensitivity", "--only=launcher.*", "--set=a=6", "--restart", status=1)
        self.assert_shows("h1", "Nothing can be ranked: the baseline has the status failed")

    def test_user_text_is_escaped(self):
        labels = ["_hidden", "$x^$", "=1+1", "<b id=injected>", "汉字\x01"]
        scenario = PRODUCT + f"report([[{MARKUP}]], a); report('$a_$', 1e308 * (a - 2)); report('echo', [[{MARKUP}]])"
        self.run_simulation("sweep", scenario, "--vary=a=1,2,3,6", f"--vary=label={','.join(labels)}", status=1)
        self.open_report()
        legend = browser.get_texts("#plots figure:first-child text")
        self.assertEqual(legend[-5:], [*labels[:-1], "汉字\ufffd"])
        self.assert_shows("figcaption", MARKUP)
        self.assert_shows("#points td", MARKUP, "=1+1")


class Runs(ReportTestCase):
    def test_a_page_has_the_figures_of_explain(self):
        self.run_simulation("run", DOUBLING)
        explained = self.run_json("explain", "out")
        (self.directory / "k.lua").write_text("-- edited since")
        self.open_report()
        self.assertEqual(self.get_section_ids(),
                         "answer advice path timeline stages roofline loads rings energy buffers results".split())
        self.assert_shows("h1", explained["answer"])
        self.assert_shows(".tile b", f"{explained['time_ns'] / 1000:.4g} µs", "256 KiB")
        self.assert_shows("#advice p", *(advice["change"] for advice in explained["advice"]))
        self.assert_shows("#path tr:nth-child(2) td", "k.lua:3", "copy(UB, x + c.index * 65536, 65536)")
        self.assert_shows("#timeline text", "aiv MTE2", "aiv V", "time (µs)", "read", "write")
        self.assert_shows("#stages text", f"{explained['traffic']['read']['stages_ns']['mem']:.3g}")
        self.assert_shows("#roofline text", f"vector reached {65536 / explained['active_ns']:.3g} GOP/s")
        link = next(entry for entry in explained["resources"] if entry["kind"] == "link")
        self.assertIn(link["name"], [tooltip.split(":")[0] for tooltip in browser.get_texts("#rings title")])
        self.assertEqual(len(browser.get_texts("#loads [title*='.l2:']")), 32)
        self.assert_shows("#results td", "answer", "42")

    def test_a_path_with_more_causes_than_colours(self):
        self.run_npuwave("run", "ping_pong", "--out=out")
        causes = self.run_json("explain", "out")["critical_path"]["by_cause"]
        self.assertGreater(len(causes), 8)
        self.open_report()
        self.assertEqual(len(browser.get_texts("#path .stack i")), len(causes))

    def test_a_hang_shows_its_line(self):
        self.run_simulation("run", DOUBLING.replace("set_flag(V, MTE3, 0); ", ""), status=3)
        self.open_report()
        self.assertRegex(browser.get_texts("h1")[0], "^The run hung after")
        self.assert_shows("#findings .named td", "k.lua:6", "wait_flag(V, MTE3, 0)")
        self.assertIn("timeline", self.get_section_ids())

    def test_a_run_with_no_trace_has_its_findings_and_stages(self):
        racing = DOUBLING.replace("set_flag(V, MTE3, 0); wait_flag(V, MTE3, 0)", "")
        self.run_simulation("run", racing, "--no-trace", status=1)
        self.open_report()
        self.assert_shows("h1", "The program is wrong: race.")
        self.assert_shows("#findings .named td", "k.lua:5", "k.lua:7", "copy(y + c.index * 65536, UB, 65536)")
        self.assertEqual(self.get_section_ids(), "answer findings pipes stages energy results".split())

    def test_a_run_that_was_stopped_or_killed(self):
        self.run_simulation("run", DOUBLING, "--max-time=1us", status=3)
        self.open_report()
        self.assert_shows("h1", "The run was stopped after 1 µs, unfinished.")
        self.run_simulation("run", DOUBLING)
        (self.directory / "killed").mkdir()
        (self.directory / "killed/trace.nwt.1.part").write_bytes((self.directory / "out/trace.nwt").read_bytes()[:-40])
        self.open_report("killed")
        self.assertIn("cut short", browser.get_texts("#answer")[0])
        self.assertIn("timeline", self.get_section_ids())

    def test_an_extrapolated_run_leads_with_the_whole_workload(self):
        self.run_simulation("run", 'report("extrapolated_time_ns", 2e6) report("extrapolated_energy_j", 0.5)')
        self.open_report()
        self.assert_shows("#answer p b", "The whole workload takes 2 ms and 500 mJ, by extrapolation.")

    def test_a_run_that_does_nothing(self):
        self.run_simulation("run", "")
        self.open_report()
        self.assertEqual(self.get_section_ids(), ["answer", "results"])

    def test_a_replay(self):
        self.run_npuwave("replay", self.write_file("t.txt", "".join(f"0x{64 * i:x} READ {i}\n" for i in range(200))),
                         "--out=out")
        self.open_report()
        self.assertEqual(self.get_section_ids(), "answer path timeline stages loads energy buffers results".split())
        self.assert_shows("#results td", "requests", "200")

    def test_the_cube_of_another_chip(self):
        self.run_npuwave("run", "matmul", "--chip=ascend910b", "--set=m=256", "--set=n=256", "--set=k=256", "--out=out")
        self.open_report()
        self.assert_shows("#timeline text", "aic M", "aic FIX")
        location, text = browser.get_texts("#path tr:nth-child(2) td")[-2:]
        file, line = location.split(":")
        source = next((ROOT / "testbench/scenarios").rglob(file)).read_text()
        self.assertEqual(text.split(), source.splitlines()[int(line) - 1].split())
        self.assertIn("roofline", self.get_section_ids())

    def test_a_chip_with_other_pipes_and_no_rings(self):
        self.run_npuwave("run", "mlu_vector_add", "--out=out")
        self.open_report()
        self.assert_shows("#timeline text", "core IO", "core COMPUTE")
        self.assertEqual(self.get_section_ids(),
                         "answer advice path timeline stages roofline loads energy buffers results".split())

    def test_user_text_is_escaped(self):
        line = f"check(false, [[{MARKUP}]])"
        scenario = DOUBLING.replace('"x"', f"[[{MARKUP}]]") + f"report([[{MARKUP}]], [[{MARKUP}!]])\n{line}"
        self.run_npuwave("run", self.write_file("<b id=injected>.lua", scenario), "--set=blocks=2", "--out=out",
                         status=1)
        self.open_report()
        for selector, text in ((".message", MARKUP), (".named td", line), ("#buffers code", MARKUP),
                               ("#results td", MARKUP + "!"), (".subject b", "<b id=injected>.lua")):
            self.assert_shows(selector, text)


class Command(ReportTestCase):
    def test_the_same_input_gives_the_same_bytes(self):
        for command, scenario, options in ("run", DOUBLING, []), ("sweep", PRODUCT, ["--vary=a=1,2", "--vary=b=1,2"]):
            pages = set()
            for directory in f"{command}1", f"{command}2":
                self.run_simulation(command, scenario, *options, f"--out={directory}")
                self.run_npuwave("report", directory, "-o", "new/page.html")
                pages.add((self.directory / "new/page.html").read_bytes())
                self.write_file("matplotlibrc", f"lines.linewidth: {len(command)}")
            self.assertEqual(len(pages), 1)

    def test_the_browser_detects_requests_and_errors(self):
        page = self.directory / self.write_file("page.html", "<img src=other.png><script>nothing()</script>")
        requests, console_messages = browser.load_page(page)
        self.assertEqual(requests, [page.with_name("other.png").as_uri()])
        self.assertIn("nothing is not defined", json.dumps(console_messages))

    def test_the_newer_of_a_run_and_a_sweep_in_one_directory_is_rendered(self):
        self.run_simulation("sweep", PRODUCT, "--vary=a=1")
        self.run_simulation("run", PRODUCT, "--no-trace")
        self.assertIn("to use the other, specify out/results.csv", self.run_npuwave("report", "out").stderr)
        self.assertIn("The run took", (self.directory / "out/report.html").read_text())
        self.assertEqual(self.run_npuwave("report", "out/results.csv").stderr, "")
        self.assertIn("The fastest point", (self.directory / "out/report.html").read_text())

    def test_bad_input_preserves_an_existing_page(self):
        self.assert_rejected(["report", "nowhere"], "nowhere is not a directory")
        self.assert_rejected(["report", "."], "neither summary.json nor results.csv")
        self.run_simulation("sweep", PRODUCT, "--vary=a=1")
        self.write_file("out/report.html", "earlier")
        self.assert_rejected(["report", "out", "-o", "out/results.csv"], "must end in .html")
        self.assertIn("cannot write k.lua/a.html",
                      self.run_npuwave("report", "out", "-o", "k.lua/a.html", status=4).stderr)
        with open(self.directory / "out/results.csv", "a") as table:
            table.write("2,ok\n")
        self.assert_rejected(["report", "out"], "out/results.csv:3: the row has 2 cells")
        self.run_simulation("run", PRODUCT)
        self.write_file("out/trace.nwt", "no trace")
        self.assert_rejected(["report", "out"], "out/trace.nwt")
        self.write_file("out/summary.json", "{\n?")
        self.assert_rejected(["report", "out"], "out/summary.json:2: ")
        self.write_file("out/summary.json", "{}")
        self.assert_rejected(["report", "out"], "out/summary.json has no 'version'")
        self.assertEqual((self.directory / "out/report.html").read_text(), "earlier")

    def test_a_schema_violation_is_rejected_with_its_key_path(self):
        self.run_simulation("sweep", PRODUCT, "--vary=a=1", "--out=sweep")
        self.run_simulation("run", PRODUCT, "--set=a=6", "--no-trace", status=1)
        for name, old, new, cause in [
            ("out/summary.json", '"k.lua:4"', '"k.lua:four"', "has an unexpected value for 'findings[0].where[0]'"),
            ("out/summary.json", '"input"', '"output"', "has no 'settings.input'"),
            ("out/sources.json", '"k.lua"', '"j.lua": 1, "k.lua"', "has an unexpected value for 'j.lua'"),
            ("sweep/sweep.json", '"sensitivity": false', '"sensitivity": true', "has missing or reordered columns"),
        ]:
            original = (self.directory / name).read_text()
            self.write_file(name, original.replace(old, new))
            self.assert_rejected(["report", name.split("/")[0]], f"{name} {cause}")
            self.write_file(name, original)
        (self.directory / "sweep/sweep.json").unlink()
        self.assert_rejected(["report", "sweep"], "cannot read sweep/sweep.json: No such file")

    def assert_fails(self, flags, scripts, cause):
        process = subprocess.run(["/usr/bin/python3", flags, scripts / "report.py", PROGRAM, self.directory / "out"],
                                 capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
        self.assertEqual(process.returncode, 4, process.stderr)
        self.assertRegex(process.stderr, cause)

    def test_an_internal_error_is_not_reported_as_bad_input(self):
        self.run_simulation("run", PRODUCT, "--no-trace")
        scripts = shutil.copytree(ROOT / "scripts", self.directory / "scripts")
        for template, exception in (("{{ 1 / 0 }}", "ZeroDivisionError"), ("{{ misspelt }}", "UndefinedError"),
                                    ("{% include 'lost.html' %}", "TemplateNotFound")):
            self.write_file("scripts/pages/run.html", template)
            self.assert_fails("-EsB", scripts, f"(?s)internal error.*{exception}")

    def test_missing_packages_are_named(self):
        self.assert_fails("-ESB", ROOT / "scripts", "apt-get install python3-jinja2 python3-matplotlib")
