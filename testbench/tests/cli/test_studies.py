"""scripts/studies.py, at one point of each panel, so that the studies keep up with the scenarios."""
import contextlib
import io
import os
import sys
from unittest import mock

from PIL import Image

from support import PROGRAM, ROOT, CliTestCase

sys.path.insert(0, str(ROOT / "scripts"))
import llm_study  # noqa: E402
import studies  # noqa: E402

REDUCED_SETTINGS = {"l2_hints": {"stream_bytes": "1MiB"}, "read_bandwidth": {"tiles": 1}, "load_latency": {"reads": 2}}


def reduce_panel(panel):
    lines = [line._replace(settings={**line.settings, **REDUCED_SETTINGS.get(panel.scenario, {})})
             for line in panel.lines]
    return panel._replace(values=panel.values[1:2], lines=lines)


class Studies(CliTestCase):
    def setUp(self):
        super().setUp()
        self.enterContext(mock.patch.dict(os.environ, NPUWAVE=str(PROGRAM)))

    def test_each_draws_a_plot_like_the_one_in_the_manual(self):
        for name, panels in studies.STUDIES.items():
            with contextlib.redirect_stdout(io.StringIO()):
                studies.draw_study([reduce_panel(panel) for panel in panels], self.directory / "plot.png")
            with (Image.open(self.directory / "plot.png") as drawn,
                  Image.open(ROOT / f"docs/plots/{name}.png") as documented):
                self.assertEqual(drawn.size, documented.size)
            self.assertIn(f"plots/{name}.png", (ROOT / "docs/studies.md").read_text())

    def test_the_llm_study_draws_its_plot(self):
        config = self.write_file("config.json", """{"model_type": "llama", "hidden_size": 64, "intermediate_size": 64,
            "num_hidden_layers": 1, "num_attention_heads": 2, "vocab_size": 64}""")
        with contextlib.redirect_stdout(io.StringIO()) as output:
            figure = llm_study.draw_figure({"config": str(self.directory / config), "context": 16})
            studies.save_figure(figure, self.directory / "plot.png")
        self.assertEqual(output.getvalue().count(" ms "), 2 * len(llm_study.DESIGNS))
        with Image.open(self.directory / "plot.png") as drawn, Image.open(ROOT / "docs/plots/llm.png") as documented:
            self.assertEqual(drawn.size, documented.size)

    def test_the_pareto_front_has_only_undominated_designs(self):
        points = {"slow": (3, 1), "dominated": (3, 2), "fast": (1, 3), "balanced": (2, 2)}
        self.assertEqual(llm_study.find_pareto_front(points), ["fast", "balanced", "slow"])

    def test_few_outstanding_reads_follow_littles_law(self):
        panel = studies.create_bandwidth_panel("", cores=1)._replace(values=[2, 8])
        _, (few, many) = studies.Measurements().measure_line(panel, panel.lines[1])
        self.assertAlmostEqual(many / few, 4, delta=0.1)
