"""SIMT mode: Lua that would record an incorrect kernel is rejected, and other Lua is accepted."""
from simt_support import build_scenario
from support import CliTestCase


class Rejections(CliTestCase):
    def assert_kernel_rejected(self, body, *causes, line=3, **parts):
        self.assert_rejected(["run", self.write_file("k.lua", build_scenario(body, **parts)), "--set=chip.blocks=1"],
                             f"k.lua:{line}:", *causes)

    def test_lua_control_flow_may_not_depend_on_a_thread_value(self):
        for advice, bodies in {
            "if_(condition": ["if t then y[0] = 1 end", "if t:lt(4) then y[0] = 1 end", "while t do end",
                              "repeat until t", "y[0] = t and 1", "y[0] = t or 1", "local v = not t",
                              "if_(t:lt(1) and t:gt(0), function() end)", "local v; v = t or 1",
                              "(function(v) if not v then return end end)(t)"],
            "a:eq(b)": ["if t == 0 then end", "local v = t ~= 0.5", "local v = 1000 == t", "local v = t == t",
                        "local zero = 0; if_(zero == t, function() end)"],
            "a:lt(b)": ["if t < 4 then end", "local v = 4 >= t", "if_(t > x[0], function() end)", "local v = t <= 1e9"],
            "for_(first": ["for _ = t, 4 do end", "for _ = 1, t do end", "for _ = 1, 4, t do end"],
            "cannot index a Lua table": ["y[0] = ({ 1, 2 })[t]", "local v = {}; v[t] = 1", "local _ = { [t] = 1 }"],
            "v:sqrt()": ["y[0] = math.max(t, 1)", "assert(t:lt(4))", "print(t)", "rawequal(t, 0)"],
            "would run once": ["y[t] = math.random(9)", 'y[t] = peek(X, "i32")', 'check(t:eq(0), "t")', "pcall(error)",
                               'st(Y, "i32", 1)', "simt(function() end)"],
        }.items():
            for body in bodies:
                with self.subTest(body):
                    self.assert_kernel_rejected(body, advice)

    def test_lua_may_change_nothing_outside_a_body(self):
        for body in ["local v = t; if_(t:lt(4), function() v = v + 1 end)",
                     "local v = 0; for_(1, 4, function() v = v + 1 end)",
                     "local v = t; local function add() v = v + 1 end; if_(t:lt(4), function() end, add)",
                     "local v = t; if_(t:lt(4), function() (function() v = 1 end)() end)",
                     "local v = t; while_(function() v = v + 1; return v:lt(9) end, function() end)",
                     "local v = { t }; for_(1, 4, function() v[1] = v[1] + 1 end)",
                     "local v = {}; if_(t:lt(4), function() v.a = t end)",
                     "local v = {}; if_(t:lt(4), function() table.insert(v, t) end)",
                     "local v = {}; if_(t:lt(4), function() table.move({ t + 1 }, 1, 1, 1, v) end); y[0] = v[1]"]:
            with self.subTest(body):
                self.assert_kernel_rejected(body, "variables {")

    def test_no_value_escapes_a_kernel(self):
        for body in "kept = t", "list[1] = t", "global = t", "kept = 1":
            self.assert_kernel_rejected(body, "outside the kernel", before="local kept, list = nil, {}")
        self.assert_kernel_rejected("table.move({ t }, 1, 1, 1, list)", "has left the kernel", before="local list = {}",
                                    after="local _ = list[1] + 1", line=9)
        self.assert_kernel_rejected("return t", "returns nothing", line=2)
        self.assert_kernel_rejected("y[t] = 1", "belongs in a kernel", after="local _ = threadIdx.x", line=9)
        self.assert_kernel_rejected("y[t] = n", "'n' has changed",
                                    before="local n = 1; local function f() n = 2; return 1 end",
                                    fork="threads = f()", line=6)

    def test_c_idioms_are_diagnosed(self):
        for body, advice in {
            "if_(t:ge(4), function() return end)": "return_()",
            "for_(1, 2, function() y[t] = 1; return end)": "break_()",
            "y[t] = t / 2": "a // b", "y[t] = t ^ 1": "a ~ b", "if_(t, function() end)": "a:ne(0)",
            "while_(t:lt(4), function() end)": "function() return", "y[t] = t:lt(4)": "where(",
            "y[t] = t * 0.5": "drop a fraction", "local my = variables { v = 0 }; my.v = 0.5": "0.0",
            "y[t * 0.5] = 1": "must be an integer", "Y[t] = 1": "pointer(address", "break_()": "for_ or while_",
            "y[t] = where(t:lt(4), x, y)[0]": "choose its index", "local my = variables { p = x }": "no value",
            "y[t] = t:les(4)": "did you mean 'le'",
            "local my = variables { sum = 0 }; my.sun = 1": "did you mean 'sum'",
            "atomicAdd(y[t], 1)": "p + i", "y[t] = blockIdx.y": "only the axis x", "y[0] = t[1]": "only a pointer",
            "if_(t:lt(1) & t, function() end)": ":ne(0)", "for _ = 1, 1e5 do y[t] = 1 end": "unrolled",
        }.items():
            with self.subTest(body):
                self.assert_kernel_rejected(body, advice)

    def test_plain_lua_is_accepted(self):
        self.run_scenario(build_scenario("""
            local function sum(list) local all = 0; for _, v in ipairs(list) do all = all + v end; return all end
            if_(t:lt(4), function()
              local parts, count = {}, 0
              local function add(v) count = count + 1; table.insert(parts, v) end
              for i = 1, math.min(3, hw.blocks + 9) do if i ~= 2 and s then add(t * i) end end
              y[t] = sum(parts) + count
            end)""", after='check(peek(Y + 12, "i32") == 14, "y[3]")'))

    def test_arguments(self):
        for kernel, options, cause in [
            ("function(x) end", "threads = 1", "List them first"),
            ('{ "i32" }, function(n) end', "threads = 1", "'args' lists 0"),
            ('{ "i32" }, function(n) end', "threads = 1, args = { x }", "cannot hold"),
            ('{ "f32*" }, function(p) end', "threads = 1, args = { 1.5 }", "needs an address"),
            ("function() end", "", "needs 'threads'"), ("function() end", "thread = 1", "did you mean 'threads'"),
        ]:
            text = f'local x, k = gm("x", 4), simt({kernel}); launch {{ blocks = 1, aiv = function() ' \
                   f'fork(k, {{ {options} }}) end }}'
            self.assert_rejected(["run", self.write_file("k.lua", text), "--set=chip.blocks=1"], "k.lua:1:", cause)
