"""No shipped scenario depends on the order in which modules step within a slot."""
import json
import subprocess

from support import PROGRAM, ROOT, TIMEOUT_SECONDS, CliTestCase

# Smaller sizes for the scenarios that take more than about 0.3 s.
SETTINGS = {
    "cache_persistent": "l2_size=2MiB",
    "flash_attention": "heads=2 length=128",
    "l2_hints": "l2_size=2MiB weight_bytes=256KiB stream_bytes=3MiB",
    "layers": "blocks=4 check_limit=0",
    "llm": "blocks=4 context=200 tolerance=0.1",
    "matmul": "m=256 n=512 k=256",
    "mlu_all_reduce": "n=8192",
    "simt_gather": "n=8192 size=65536",
}


class Shuffle(CliTestCase):
    def run_shuffled(self, name, seed):
        options = [f"--set={setting}" for setting in SETTINGS.get(name, "").split()]
        process = subprocess.run([PROGRAM, "run", name, *options, f"--shuffle={seed}", "--no-trace", "--json"],
                                 cwd=self.directory, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
        self.assertIn(process.returncode, (0, 1, 3), process.stderr)
        return {**json.loads(process.stdout), "host": None, "settings": None}

    def test_every_shipped_scenario_gives_the_same_summary(self):
        names = sorted(path.stem for path in (ROOT / "testbench/scenarios").glob("*.lua"))
        self.assertGreater(len(names), 40)
        for name in names:
            with self.subTest(name):
                self.assertEqual(self.run_shuffled(name, 1), self.run_shuffled(name, 0))

    def test_instruction_fetch_of_vector_functions(self):
        for seed in range(2, 6):
            self.assertEqual(self.run_shuffled("vf_too_large", seed), self.run_shuffled("vf_too_large", 0))
