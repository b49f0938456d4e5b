"""Seeded random SIMT kernels, against a plain evaluation of each thread in Python.

Each generated node is a pair: its Lua source, and an equivalent function of one thread's state."""
import math
import operator
import random
import struct

from support import CliTestCase

SEEDS, KERNELS, INPUTS, OUTPUTS = 4, 25, 64, 8
INTEGERS, REALS = ("a", "b", "c"), ("f", "g")
RELATIONS = {name: getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")}
INTEGER_OPS = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "&": operator.and_, "|": operator.or_, "~": operator.xor,
    "//": lambda a, b: a // b if b else 0, "%": lambda a, b: a % b if b else 0,
}
REAL_OPS = {"+": operator.add, "-": operator.sub, "*": operator.mul}


class Break(Exception):
    pass


class Continue(Exception):
    pass


class Return(Exception):
    pass


def wrap_i32(value):
    return (value + 2**31) % 2**32 - 2**31


def round_f32(value):
    return struct.unpack("f", struct.pack("f", value))[0]


def compute_input(index):
    return wrap_i32(index * 2654435761) >> 20


def run_statements(statements, thread):
    for _, statement in statements:
        statement(thread)


def format_lua(statements):
    return "\n".join(text for text, _ in statements)


class Kernel:
    def __init__(self, rng):
        self.rng, self.name_count = rng, 0
        self.dim = rng.choice([(32, 1, 1), (70, 1, 1), (5, 4, 3), (16, 9, 1), (1, 1, 1)])
        self.threads = math.prod(self.dim)
        self.body = self.generate_block(4, ["x", "y", "z", "id", "n"], False)

    def create_name(self):
        self.name_count += 1
        return f"v{self.name_count}"

    def generate_integer(self, scope, depth=2):
        rng = self.rng
        kind = rng.randrange(9 if depth else 2)
        if kind == 0:
            name = rng.choice(scope)
            return name, lambda thread: thread[name]
        if kind == 1:
            name = rng.choice(INTEGERS)
            return f"my.{name}", lambda thread: thread[name]
        left, a = self.generate_integer(scope, depth - 1)
        if kind == 2:
            return f"inputs[{left} % {INPUTS}]", lambda thread: compute_input(a(thread) % INPUTS)
        if kind == 3:
            (symbol,
             shift), shift_count = rng.choice([("<<", operator.lshift), (">>", operator.rshift)]), rng.randrange(34)
            return f"({left} {symbol} {shift_count})", lambda thread: wrap_i32(shift(a(thread), shift_count))
        if kind == 4:
            text, real = self.generate_real(scope, depth - 1)
            return f'cast({text}, "i32")', lambda thread: int(real(thread))
        right, b = self.generate_integer(scope, depth - 1)
        if kind == 5:
            text, predicate = self.generate_condition(scope, 0)
            return (f"where({text}, {left}, -{right})",
                    lambda thread: a(thread) if predicate(thread) else wrap_i32(-b(thread)))
        if kind == 6:
            constant = rng.choice([-7, -1, 0, 1, 3, 4, 32, 100003])
            right, b = f"({constant})", lambda _: constant
        symbol, op = rng.choice(list(INTEGER_OPS.items()))
        return f"({left} {symbol} {right})", lambda thread: wrap_i32(op(a(thread), b(thread)))

    def generate_real(self, scope, depth=2):
        kind = self.rng.randrange(4 if depth else 1)
        if kind == 0:
            name = self.rng.choice(REALS)
            return f"my.{name}", lambda thread: thread[name]
        if kind == 1:
            text, integer = self.generate_integer(scope, depth - 1)
            return f"({text} % 1000 / 7.0)", lambda thread: round_f32(integer(thread) % 1000 / 7)
        (left, a), (right, b) = self.generate_real(scope, depth - 1), self.generate_real(scope, depth - 1)
        if kind == 2:
            return f"fma({left}, 0.375, {right}):min(1e4)", lambda t: min(round_f32(a(t) * 0.375 + b(t)), 1e4)
        symbol, op = self.rng.choice(list(REAL_OPS.items()))
        return f"({left} {symbol} {right}):abs():sqrt()", lambda t: round_f32(math.sqrt(abs(round_f32(op(a(t), b(t))))))

    def generate_condition(self, scope, depth=1):
        kind = self.rng.randrange(5 if depth else 2)
        if kind < 2:
            name, relation = self.rng.choice(list(RELATIONS.items()))
            (left, a), (right, b) = (self.generate_integer(scope, 1 - kind) for _ in range(2))
            return f"({left} % 5):{name}({right} % 4)", lambda thread: relation(a(thread) % 5, b(thread) % 4)
        if kind == 2:
            (left, a), (right, b) = self.generate_real(scope, 1), self.generate_real(scope, 0)
            return f"{left}:lt({right})", lambda thread: a(thread) < b(thread)
        (left, a), (right, b) = self.generate_condition(scope, 0), self.generate_condition(scope, 0)
        if kind == 3:
            return f"({left} & ~{right})", lambda thread: a(thread) and not b(thread)
        return f"({left} | {right})", lambda thread: a(thread) or b(thread)

    def generate_assignment(self, scope):
        name = self.rng.choice(INTEGERS + REALS)
        text, value = self.generate_integer(scope) if name in INTEGERS else self.generate_real(scope)
        return f"my.{name} = {text}", lambda thread: thread.update({name: value(thread)})

    def generate_local(self, scope):
        name, (text, value) = self.create_name(), self.generate_integer(scope, self.rng.randrange(3))
        scope.append(name)
        return f"local {name} = {text}", lambda thread: thread.update({name: value(thread)})

    def generate_update(self, scope):
        """Accesses only the thread's own elements, so that nothing races."""
        (text, value), slot = self.generate_integer(scope), self.rng.randrange(2)
        memory, form = self.rng.choice(["out", "own"]), self.rng.randrange(3)
        element, key = f"{memory}[{slot}]", (memory, slot)
        if form == 0:
            return f"{element} = {text}", lambda thread: thread.update({key: value(thread)})
        if form == 1:
            return f"my.a = {element} ~ {text}", lambda thread: thread.update(a=thread[key] ^ value(thread))
        return (f"my.b = atomicAdd({memory} + {slot}, {text})",
                lambda thread: thread.update({"b": thread[key], key: wrap_i32(thread[key] + value(thread))}))

    def generate_branch(self, depth, scope, in_loop):
        text, predicate = self.generate_condition(scope)
        then = self.generate_block(depth - 1, scope, in_loop)
        otherwise = self.generate_block(depth - 1, scope, in_loop) if self.rng.randrange(2) else []
        tail = f", function()\n{format_lua(otherwise)}\nend" if otherwise else ""
        return (f"if_({text}, function()\n{format_lua(then)}\nend{tail})",
                lambda thread: run_statements(then if predicate(thread) else otherwise, thread))

    def generate_loop(self, depth, scope):
        name, step = self.create_name(), self.rng.choice([1, 2, -1, None])
        text, bound = self.generate_integer(scope if self.rng.randrange(2) else ["n"], 0)
        body = self.generate_block(depth - 1, scope + [name], True)

        def run_loop(thread):
            last = bound(thread) % 4
            for thread[name] in range(last, -1, -1) if step == -1 else range(0, last + 1, step or 1):
                try:
                    run_statements(body, thread)
                except Continue:
                    continue
                except Break:
                    break

        if step:
            limits = f"{text} % 4, 0" if step < 0 else f"0, {text} % 4"
            return f"for_({limits}, {step}, function({name})\n{format_lua(body)}\nend)", run_loop
        return (f"do local last, at = {text} % 4, variables {{ count = 0 }}\n"
                f"while_(function() return at.count:le(last) end, function()\n"
                f"local {name} = at.count\nat.count = at.count + 1\n{format_lua(body)}\nend) end"), run_loop

    def generate_jump(self, scope, in_loop):
        text, predicate = self.generate_condition(scope)
        name, exception = self.rng.choice([("return_", Return)] + [("break_", Break),
                                                                   ("continue_", Continue)] * 3 * in_loop)

        def run_jump(thread):
            if predicate(thread):
                if exception is Return:
                    thread["out", 7] = 77
                raise exception

        return f"if_({text}, function() {'out[7] = 77; ' * (exception is Return)}{name}() end)", run_jump

    def generate_block(self, depth, scope, in_loop):
        scope = list(scope)
        generators = [lambda: self.generate_assignment(scope)] * 3 + [lambda: self.generate_local(scope),
                                                                      lambda: self.generate_update(scope)] * 2
        generators += [lambda: self.generate_branch(depth, scope, in_loop),
                       lambda: self.generate_loop(depth, scope)] * 2 * (depth > 0)
        generators += [lambda: self.generate_jump(scope, in_loop)] * (depth < 4)
        return [self.rng.choice(generators)() for _ in range(self.rng.randint(1, 2 + depth))]

    def format_scenario(self, number):
        return f"""do
            local kernel = simt({{ "i32*", "i32*", "i32" }}, function(inputs, all, n)
              local x, y, z, id = threadIdx.x, threadIdx.y, threadIdx.z, threadIdx.id
              local out, own = all + (id - 1) * {OUTPUTS}, pointer(scratch, "i32") + 2 * (id - 1)
              local my = variables {{ a = x, b = id * 7, c = n, f = 0.5, g = cast(y, "f32") }}
              own[0], own[1] = 0, 0
              {format_lua(self.body)}
              out[2], out[3], out[4] = my.a, my.b, my.c ~ own[0] ~ own[1]
              out[5], out[6] = cast(my.f * 1024, "i32"), cast(my.g * 1024, "i32")
            end)
            local out = gm("out", {4 * OUTPUTS * self.threads})
            launch {{ blocks = 1, subs = 1, aiv = function()
              fork(kernel, {{ threads = {{ {str(self.dim)[1:-1]} }}, args = {{ input, out, {number} }} }})
            end }}
            save(out, {4 * OUTPUTS * self.threads}, "{number}.bin")
            end"""

    def evaluate_thread(self, number, index):
        x, y, z = index % self.dim[0], index // self.dim[0] % self.dim[1], index // self.dim[0] // self.dim[1]
        thread = {(memory, slot): 0 for memory in ("out", "own") for slot in range(OUTPUTS)}
        thread.update(x=x, y=y, z=z, id=index + 1, n=number, a=x, b=7 * (index + 1), c=number, f=0.5, g=float(y))
        try:
            run_statements(self.body, thread)
            results = [thread["a"], thread["b"], thread["c"] ^ thread["own", 0] ^ thread["own", 1],
                       int(thread["f"] * 1024), int(thread["g"] * 1024)]
            thread.update({("out", slot): value for slot, value in enumerate(results, 2)})
        except Return:
            pass
        return [thread["out", slot] for slot in range(OUTPUTS)]


class RandomKernels(CliTestCase):
    def test_each_thread_has_the_values_of_a_plain_evaluation(self):
        for seed in range(SEEDS):
            rng = random.Random(seed)
            kernels = [Kernel(rng) for _ in range(KERNELS)]
            text = f"""local input, scratch = gm("input", {4 * INPUTS}), alloc(UB, "scratch", 4096)
                local values = {{ {", ".join(str(compute_input(i)) for i in range(INPUTS))} }}
                fill(input, {INPUTS}, "i32", function(i) return values[i + 1] end)
                """ + "\n".join(kernel.format_scenario(number) for number, kernel in enumerate(kernels))
            policy = "write_through" if seed % 2 else "write_back"
            summary = self.run_scenario(text, "blocks=1", f"simt_cache.write_policy={policy}",
                                        f"simt.schedulers={seed + 1}")
            self.assertGreater(summary["stats"]["simt.divergent_branches"], 100)
            for number, kernel in enumerate(kernels):
                saved = (self.directory / "npuwave-out/k" / f"{number}.bin").read_bytes()
                for index, values in enumerate(struct.iter_unpack(f"{OUTPUTS}i", saved)):
                    self.assertEqual(list(values), kernel.evaluate_thread(number, index),
                                     f"seed {seed}, kernel {number}, thread {index}:\n{format_lua(kernel.body)}")
