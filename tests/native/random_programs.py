"""Seeded kernels of divergent loops and branches over integers of several widths. Every one is right."""

import random

from tests.emulator.sources import kernel

THREADS = 96
_BINARY = ["add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr", "udiv", "srem"]
_PREDICATES = ["eq", "ne", "ult", "sgt", "sle", "uge"]


def random_program(seed):
    """It writes a word of `%out` for each thread."""
    return _Writer(random.Random(seed)).kernel()


class _Writer:
    def __init__(self, chance):
        self.chance, self.lines, self.names, self.block = chance, [], 0, "entry"

    def kernel(self):
        first = self.value(f"mul i32 %bid, {THREADS}")
        place = self.value(f"at i32 %out, {self.value(f'add i32 {first}, %tid')}")
        values = self.statements(["%tid", self.value("mul i32 %tid, -1640531535"), "%bid"], 3)
        total = "0"
        for each in values:
            total = self.value(f"add i32 {self.value(f'mul i32 {total}, 31')}, {each}")
        return kernel("gptr %out", "\n".join([*self.lines, f"store i32 {total}, gptr {place}"]))

    def name(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def value(self, instruction):
        self.lines.append(f"{(name := self.name('%v'))} = {instruction}")
        return name

    def start(self, label):
        self.lines.append(f"{label}:")
        self.block = label

    def statements(self, values, depth):
        for _ in range(self.chance.randint(1, 3)):
            step = self.chance.choice([self.arithmetic, self.across_lanes] + [self.branch, self.loop] * bool(depth))
            values = step(values, depth - 1)
        return values

    def replacing(self, values, new):
        place = self.chance.randrange(len(values))
        return [*values[:place], new, *values[place + 1 :]]

    def arithmetic(self, values, _):
        bits, name = self.chance.choice([7, 8, 16, 32, 32, 64]), self.chance.choice(_BINARY)
        widen = self.chance.choice(["sext", "zext"])
        there, back = ("trunc", widen) if bits < 32 else (widen, "trunc") if bits > 32 else ("bitcast", "bitcast")
        x, y = (self.value(f"{there} i32 {each} to i{bits}") for each in self.chance.choices(values, k=2))
        y = self.value(f"or i{bits} {y}, 1") if name in ("udiv", "srem") else y
        result = self.value(f"{back} i{bits} {self.value(f'{name} i{bits} {x}, {y}')} to i32")
        return self.replacing(values, self.value(f"add i32 {result}, {self.chance.choice(values)}"))

    def across_lanes(self, values, _):
        x, y = self.chance.choices(values, k=2)
        calls = [f"readfirstlane.i32(i32 {x})", f"ds.bpermute(i32 {x}, i32 {y})", f"mbcnt.hi(i32 {x}, i32 {y})"]
        moved = self.value(f"call i32 @llvm.amdgcn.{self.chance.choice(calls)}")
        return self.replacing(values, self.value(f"xor i32 {moved}, %tid"))

    def condition(self, values):
        x, y = (self.value(f"and i32 {each}, 3") for each in self.chance.choices([*values, "%wave"], k=2))
        return self.value(f"icmp {self.chance.choice(_PREDICATES)} i32 {x}, {y}")

    def join(self, label, ways):
        self.start(label)
        incoming = ([f"[ {values[place]}, %{block} ]" for block, values in ways] for place in range(3))
        return [self.value(f"phi i32 {', '.join(each)}") for each in incoming]

    def branch(self, values, depth):
        labels, end = [self.name("b") for _ in range(self.chance.choice([2, 3]))], self.name("b")
        if len(labels) == 2:
            self.lines.append(f"br i1 {self.condition(values)}, label %{labels[0]}, label %{labels[1]}")
        else:
            selector, cases = (
                self.value(f"and i32 {values[0]}, 3"),
                f"i32 0, label %{labels[1]} i32 2, label %{labels[2]}",
            )
            self.lines.append(f"switch i32 {selector}, label %{labels[0]} [ {cases} ]")
        ways = []
        for label in labels:
            self.start(label)
            changed = self.statements(values, depth)
            ways.append((self.block, changed))
            self.lines.append(f"br label %{end}")
        return self.join(end, ways)

    def loop(self, values, depth):
        """Lanes leave it in different rounds, from its middle or its end, and its phis trade places."""
        before, head, rest, end = self.block, self.name("b"), self.name("b"), self.name("b")
        limit = self.value(f"and i32 {self.chance.choice(values)}, 3")
        self.lines.append(f"br label %{head}")
        self.start(head)
        phis, first_line = [self.name("%v") for _ in range(4)], len(self.lines)
        middle = self.statements(phis[:3], depth)
        ways = [(self.block, middle)]
        self.lines.append(f"br i1 {self.condition(middle)}, label %{rest}, label %{end}")
        self.start(rest)
        last = self.chance.sample(self.statements(middle, depth), 3)
        ways.append((self.block, last))
        count = self.value(f"add i32 {phis[3]}, 1")
        self.lines.append(f"br i1 {self.value(f'icmp ule i32 {count}, {limit}')}, label %{head}, label %{end}")
        self.lines[first_line:first_line] = [
            f"{phi} = phi i32 [ {start}, %{before} ], [ {later}, %{self.block} ]"
            for phi, start, later in zip(phis, [*values, "0"], [*last, count], strict=True)
        ]
        joined = self.join(end, ways)
        return self.replacing(joined, self.chance.choice([*middle, *phis]))  # from inside the loop, through no phi
