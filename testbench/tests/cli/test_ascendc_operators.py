"""What Ascend C operators use around their kernels: tiling, dumps, graphs, libraries, and the ways to end."""
import subprocess
import sys

from ascendc_support import DATA, AscendcTestCase
from support import PROGRAM, ROOT


class Operators(AscendcTestCase):
    source = "operators.asc"

    def run_case(self, *arguments, status=0):
        return super().run_case(*arguments, options=["-DTILING_KEY_VAR=2", "--set=blocks=2"], status=status)

    def test_the_tiling_key_selects_a_branch_and_a_kind_of_core(self):
        self.assert_output(self.run_case("tiling"), [7, 7, 7, 7, 0])

    def test_a_list_describes_its_tensors(self):
        self.assert_output(self.run_case("list"), [1, 6, 30, 7])

    def test_a_group_barrier_orders_each_round(self):
        self.assert_output(self.run_case("barrier"), [3], [23])

    def test_a_dump_reads_l1(self):
        self.assertEqual(self.run_case("dump_l1")["output"].splitlines(), [
            "DumpTensor: desc=1, addr=0x40, data_type=float16, position=L1, dump_size=2", "[1.500000, 1.500000]",
            "DumpTensor: desc=2, addr=0x40, data_type=float16, position=L1, dump_size=1", "[1.500000]"])

    def test_a_dump_in_a_vector_function_has_the_values_at_its_line(self):
        summary = self.run_case("dump_vf")
        self.assertEqual((summary["output"].splitlines()[1::2], summary["findings"]), (["[5, 6]", "[9, 9]"], []))

    def test_a_graph_runs_only_when_it_is_replayed(self):
        summary = self.run_case("graph")
        self.assert_output(summary, [0], [1], [2])
        self.assertEqual(len(summary["tasks"]), 3)

    def test_a_static_destructor_can_call_acl(self):
        self.assert_output(self.run_case("destructor"), [1])
        self.assert_output(self.run_case("destructor", "exit"), [1])

    def test_a_host_fault_is_a_finding(self):
        self.assert_finding(self.run_case("stream", status=1), "check", [self.find_line("stream")], "destroyed")
        for case, cause in ("exit_at_once", "status 5"), ("event", "aclrtCreateEvent"), ("thread_crash", "a thread"):
            with self.subTest(case):
                finding, = self.run_case(case, status=1)["findings"]
                self.assertIn(cause, finding["message"])

    def test_acl_in_another_thread_is_rejected(self):
        self.assert_rejected(["run", DATA / self.source, "-DTILING_KEY_VAR=2", "--", "thread_call"], "main thread")


class Libraries(AscendcTestCase):
    def test_libraries_have_their_own_globals_and_share_device_functions(self):
        for name, value, offset in ("shared", 10, "0"), ("archived", 20, "get_offset()"):
            self.write_file(f"{name}.asc", f"""#include "kernel_operator.h"
                static __aicore__ int value = {value};
                __aicore__ int get_offset();
                __global__ __vector__ void {name}() {{ printf("%d\\n", value++ + {offset}); }}
                void launch_{name}() {{ {name}<<<2, 0>>>(); }}""")
        self.write_file("offset.asc", '#include "kernel_operator.h"\n'
                                      "__aicore__ int get_offset() { return AscendC::GetBlockNum(); }")
        self.write_file("main.cpp", "void launch_shared(), launch_archived();\n"
                                    "int main() { launch_shared(); launch_archived(); }")
        self.write_file("CMakeLists.txt", """cmake_minimum_required(VERSION 4.4)
            find_package(ASC REQUIRED)
            project(libraries LANGUAGES ASC CXX)
            add_library(shared SHARED shared.asc)
            add_library(archived STATIC archived.asc offset.asc)
            target_compile_options(archived PRIVATE -dc)
            add_executable(demo main.cpp)
            target_link_libraries(demo shared archived)""")
        for arguments in ["-B", "out", f"-DASC_DIR={PROGRAM.parent}"], ["--build", "out"]:
            subprocess.run(["cmake", *arguments], cwd=self.directory, check=True, stdout=subprocess.DEVNULL)
        self.assertEqual(self.run_npuwave("run", "out/demo", "--json").stderr.split(), ["10", "10", "22", "22"])


class LuaTwin(AscendcTestCase):
    source = "twin.asc"

    def test_the_time_differs_by_at_most_the_scalar_work(self):
        for chip in "ascend950pr", "ascend910b":
            with self.subTest(chip):
                compiled = self.run_case(4, options=["--chip", chip])
                scripted = self.run_json("run", DATA / "twin.lua", "--chip", chip, "--no-trace")
                task, twin_task = compiled["tasks"][0], scripted["tasks"][0]
                self.assertEqual(compiled["transactions"], scripted["transactions"])
                self.assertEqual(task["aiv_vec_time_ns"], twin_task["aiv_vec_time_ns"])
                self.assertAlmostEqual(task["duration_ns"], twin_task["duration_ns"], delta=task["aiv_scalar_time_ns"])


class Manual(AscendcTestCase):
    def test_the_table_of_the_api_is_up_to_date(self):
        table = subprocess.run([sys.executable, ROOT / "scripts/ascendc_api.py", "--print"], check=True, text=True,
                               stdout=subprocess.PIPE).stdout
        for name in "`aclrtMalloc`", "`DataCopy`", "`TPipe`", "`asc_add`", "`GET_TILING_DATA`":
            self.assertIn(name, table)
        self.assertTrue((ROOT / "docs/ascendc.md").read_text().endswith(table),
                        "stale; regenerate with: scripts/ascendc_api.py")
