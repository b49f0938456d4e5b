"""Flash attention, and networks from topology files."""
from support import CliTestCase

CONVOLUTIONS = """
    Layer name, IFMAP Height, IFMAP Width, Filter Height, Filter Width, Channels, Num Filter, Strides,
    first, 16, 12, 3, 2, 5, 20, 2,
    DP_second, 8, 8, 3, 3, 6, 1, 1,
"""
PRODUCTS = "Layer,M,N,K\nfirst,48,20,30\n"


class Workloads(CliTestCase):
    def run_for_results(self, name, *settings, chip="ascend950pr"):
        options = (f"--set={setting}" for setting in ("blocks=2",) + settings)
        summary = self.run_json("run", name, "--no-trace", f"--chip={chip}", *options)
        self.assertEqual(summary["findings"], [])
        return summary["results"]

    def run_layers(self, text, *settings):
        return self.run_for_results("layers", "file=" + self.write_file("net.csv", text), *settings)

    def test_flash_attention_is_correct_with_partial_tiles(self):
        for chip, length, d in (("ascend950pr", 261, 40), ("ascend910b", 130, 128), ("ascend910b", 129, 9),
                                ("ascend950pr", 1, 2), ("ascend950pr", 257, 3)):
            results = self.run_for_results("flash_attention", "heads=2", f"length={length}", f"d={d}", chip=chip)
            self.assertGreater(results["checked_elements"], 3)

    def test_a_sample_reaches_every_column(self):
        findings = self.run_scenario("""
            local c = require("lib.matrix").new("c", 60, 15, "i32")
            c:verify(function(_, column) return column == 3 and 1 or 0 end, 62)""", status=1)["findings"]
        self.assertIn("][3] is 0", findings[0]["message"])

    def test_a_convolution_equals_its_matrix_product(self):
        convolutions, products = self.run_layers(CONVOLUTIONS), self.run_layers(PRODUCTS)
        self.assertEqual(convolutions["1_first_ns"], products["1_first_ns"])
        self.assertAlmostEqual(convolutions["tera_ops"] * convolutions["network_ns"] * 1000,
                               2 * (48 * 20 * 30 + 6 * 36 * 9), places=3)
        self.assertGreater(convolutions["checked_elements"], products["checked_elements"])
        self.assertIn("npuwave's own", products["tiling"])

    def test_each_type_is_checked(self):
        for dtype in "bf16", "f32", "i8", "fp8":
            self.assertGreater(self.run_layers(PRODUCTS, f"dtype={dtype}")["checked_elements"], 0)

    def test_an_unsupported_type_is_bad_input(self):
        for name in "matmul", "layers":
            for chip, dtype in ("ascend910b", "fp8"), ("ascend950pr", "i32"), ("ascend950pr", "f64"):
                self.assert_rejected(["run", name, f"--chip={chip}", "--set=blocks=1", f"--set=dtype={dtype}"],
                                     f"{name}.lua:", f"cannot multiply '{dtype}'", "i8, f16, bf16, f32")
        self.assert_rejected(["sweep", "layers", "--chip=ascend910b", "--vary=dtype=f16,fp8"], "with dtype=fp8")

    def test_more_cores_at_once_than_the_chip_has_is_bad_input(self):
        self.assert_rejected(["run", "barrier", "--set=blocks=2", "--set=cores=3"],
                             "need 3 blocks at once, but the chip has 2")
        self.assert_rejected(["run", "mlu_reduce", "--set=clusters=2", "--set=union=4"], "union must be at most 2")

    def test_a_last_short_run_is_read_too(self):
        summary = self.run_json("run", "mlu_ldram", "--set=clusters=1", "--set=cores=1", "--set=bytes=5000")
        self.assertEqual(summary["stats"]["mte.read_bytes"], 2 * 5000)

    def test_the_bottleneck_follows_the_shape(self):
        for shape, dtype, cause in [("16,16,16", "f16", "launch"), ("512,256,512", "f32", "cube"),
                                    ("16,2048,1024", "f16", "loads"), ("4096,256,16", "i8", "stores")]:
            results = self.run_layers("Layer,M,N,K\nx," + shape, f"dtype={dtype}", "launcher.start_latency=2us")
            self.assertRegex(results["1_x_bottleneck"], f"^{cause}[:,]")

    def test_csv_format_variants_are_accepted(self):
        clean = self.run_layers(PRODUCTS)
        for text in ["\ufeffLayer;M;N;K;\r\n\r\nfirst;48;20;30;\r\n;;;;",
                     'My network\n k\tn\tm\tLAYER\n30\t"20"\t48\tfirst',
                     "Layer,M,N,K,Sparsity,note\n# a comment\n first ,48.0,20,30,1:1,x"]:
            self.assertEqual(self.run_layers(text), clean, text)

    def test_an_empty_batch_column_means_one(self):
        self.assertEqual(self.run_layers("Layer,M,N,K,Batch size,\nfirst,32,32,32,,\n"),
                         self.run_layers("Layer,M,N,K\nfirst,32,32,32\n"))

    def test_a_bad_file_reports_its_line_and_cause(self):
        for text, line, cause in [(PRODUCTS + "x,1.024,2,3", 3, "'M' is '1.024'"), (PRODUCTS + "x,1,2", 3, "'K' is ''"),
                                  ("Layer,M,N,K,Sparsity\nx,1,1,1,2:4", 2, "dense"), ("Layer,M,N,K", 1, "no layer"),
                                  (CONVOLUTIONS.replace("16", "2"), 2, "filter's height is 3"),
                                  (PRODUCTS + "Total,48,20,30", 3, "totals"),
                                  (PRODUCTS + "x,1,500,7,9", 3, "'9' has no title"),
                                  (PRODUCTS + "x,5,7,9,2:4", 3, "'2:4' has no title"),
                                  ("Layer,M,N,K,Groups\nx,1,1,1,4", 2, "'groups' is 4"),
                                  (PRODUCTS + "x,16000000,16000000,1", 3, "bytes")]:
            self.assert_rejected(["run", "layers", "--set=blocks=1", "--set=file=" + self.write_file("net.csv", text)],
                                 f"net.csv:{line}:", cause)
