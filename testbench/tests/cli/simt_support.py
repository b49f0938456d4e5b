"""Shared fixtures for the SIMT tests."""
import textwrap

from support import CliTestCase

BUFFERS = 'local X, Y = gm("x", 1 << 20), gm("y", 1 << 20); fill(X, 1 << 13, "i32", function(i) return i end)'
POINTERS = 'local x, y, s = pointer(X, "i32"), pointer(Y, "i32"), shared("s", 2048, "i32")'


def build_scenario(body, fork="threads = 32", after="", before="", blocks=1):
    """The kernel's body starts on line 3. It has x and y in GM, with x[i] = i, and s in UB."""
    return f"""{BUFFERS}; {before}
local kernel = simt(function() {POINTERS}; local t = threadIdx.x;
{textwrap.dedent(body).strip()}
end)
launch {{ blocks = {blocks}, subs = 1, aiv = function()
  fork(kernel, {{ {fork} }})
end }}
report("registers", kernel.registers)
{after}"""


class SimtTestCase(CliTestCase):
    def run_kernel(self, body, *settings, status=0, **parts):
        return self.run_scenario(build_scenario(body, **parts), *settings, status=status)

    def measure_cycles(self, body, threads, *settings):
        return self.run_kernel(body, *settings, fork=f"threads = {threads}")["stats"]["vector.busy_cycles"]

    def compute_values(self, body, count=32, dtype="i32", **parts):
        after = f'for i = 0, {count - 1} do report(("%04d"):format(i), peek(Y + 4 * i, "{dtype}")) end'
        results = self.run_kernel(body, after=after, **parts)["results"]
        return [results[f"{i:04d}"] for i in range(count)]
