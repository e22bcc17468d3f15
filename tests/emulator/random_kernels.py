"""Seeded kernels that mix the accesses for which the emulator has short cuts. About half have a hazard."""

import random

from tests.emulator.sources import kernel

WORDS = 4096
GROUPS, THREADS, TRIPS = 3, 128, 4
_FENCED_BARRIER = 'fence syncscope("workgroup") release\nbarrier'
_COPY = "call void @llvm.amdgcn.raw.ptr.buffer.load.{}(rsrc %d, lptr {}, i32 4, i32 {}, i32 0, i32 0, i32 0)"
_MFMA = (
    "call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16"
    "(<4 x half> {}, <4 x half> {}, <4 x float> {}, i32 0, i32 0, i32 0)"
)


def random_kernel(seed):
    """It reads `%data`, of `WORDS` words, and writes a word of `%out` for each thread."""
    return _Writer(random.Random(seed)).kernel()


class _Writer:
    def __init__(self, chance):
        self.chance = chance
        self.care = chance.choice([0.5, 0.7, 0.9, 1.0])
        self.places = []
        self.lines, self.names, self.sum = [], 0, "%sum"

    def kernel(self):
        self.lines += [f"%d = descriptor %data, {4 * WORDS}", f"%first = mul i32 %bid, {THREADS}"]
        self.lines += ["%id = add i32 %first, %tid", "%mine = at i32 %out, %id"]
        for half in (0, THREADS):
            if self.chance.random() < 0.75:
                self.lines.append(f"store i32 %id, lptr {self.value(f'at i32 @lds, {self.add(half)}')}")
        self.lines += [_FENCED_BARRIER, "br label %loop", "loop:", "%trip = phi i32 [ 0, %entry ], [ %next, %latch ]"]
        self.lines.append("%sum = phi i32 [ 0, %entry ], [ %total, %latch ]")
        steps = [self.store, self.store, self.load, self.load, self.copy, self.fetch, self.fetch, self.multiply]
        for step in self.chance.choices(steps, k=self.chance.randint(3, 7)):
            self.guarded(step) if self.chance.random() < 0.35 else step()
            if self.is_careful():
                self.lines += ["vmcnt 0", _FENCED_BARRIER]
            else:
                self.lines += self.chance.sample(["vmcnt 0", "vmcnt 1", "lgkmcnt 0", "lgkmcnt 1", "barrier"], 2)
        self.lines += ["br label %latch", "latch:", f"%total = add i32 {self.sum}, 1", "%next = add i32 %trip, 1"]
        self.lines += [f"%more = icmp ult i32 %next, {TRIPS}", "br i1 %more, label %loop, label %end", "end:"]
        self.lines.append("store i32 %total, gptr %mine")
        return kernel("gptr %data, gptr %out", "\n".join(self.lines))

    def is_careful(self):
        return self.chance.random() < self.care

    def value(self, instruction):
        self.names += 1
        self.lines.append(f"%v{self.names} = {instruction}")
        return f"%v{self.names}"

    def add(self, amount, to="%tid"):
        return self.value(f"add i32 {to}, {amount}")

    def take(self, word):
        self.sum = self.add(word, self.value(f"mul i32 {self.sum}, 31"))

    def guarded(self, step):
        """Only some lanes, waves, workgroups or trips take the step."""
        subject, limit = self.chance.choice([("%lane", 40), ("%wave", 1), ("%bid", 2), ("%trip", 2), ("%id", 200)])
        test = self.value(f"icmp {self.chance.choice(['ult', 'uge'])} i32 {subject}, {limit}")
        label, before = f"b{self.names}", self.sum
        self.lines += [f"br label %{label}.if", f"{label}.if:", f"br i1 {test}, label %{label}, label %{label}.end"]
        self.lines.append(f"{label}:")
        step()
        self.lines += [f"br label %{label}.end", f"{label}.end:"]
        self.sum = self.value(f"phi i32 [ {before}, %{label}.if ], [ {self.sum}, %{label} ]")

    def buffer(self):
        """Where one half of LDS starts."""
        if self.chance.random() < 0.5:
            return self.chance.choice([0, THREADS])
        return self.value(f"mul i32 {self.value('and i32 %trip, 1')}, {THREADS}")

    def lds(self):
        """A type and an address for it, often those of an earlier access."""
        if self.places and self.chance.random() < 0.4:
            state = self.chance.getstate()
            self.chance.setstate(self.chance.choice(self.places))
            place = self.new_place()
            self.chance.setstate(state)
            return place
        self.places.append(self.chance.getstate())
        return self.new_place()

    def new_place(self):
        spreads = ["xor i32 %tid, 0", "xor i32 %tid, 1", "xor i32 %tid, 64", "sub i32 127, %tid", "xor i32 %tid, %bid"]
        spreads += [] if self.is_careful() else ["and i32 %tid, 63", "add i32 %tid, 1", "lshr i32 %tid, 1"]
        address = self.value(f"at i32 @lds, {self.add(self.buffer(), self.value(self.chance.choice(spreads)))}")
        type, byte = self.chance.choice([("i32", 0), ("i32", 0), ("i16", 0), ("i16", 2), ("i8", 3)])
        return type, self.value(f"getelementptr i8, lptr {address}, i32 {byte}")

    def store(self):
        type, address = self.lds()
        word = self.chance.choice([self.add("%id", self.sum), "%trip"])
        self.lines.append(
            f"store {type} {word if type == 'i32' else self.value(f'trunc i32 {word} to {type}')}, lptr {address}"
        )

    def load(self):
        type, address = self.lds()
        word = self.value(f"load {type}, lptr {address}")
        if self.chance.random() < 0.8:
            self.take(word if type == "i32" else self.value(f"zext {type} {word} to i32"))

    def offset(self):
        """In bytes. A careless one leaves the tensor, wraps or loses its alignment, but not on the first trip."""
        strides = [(0, 1), (4, 1), (512, 1)] if self.is_careful() else [(2, 1), (5000, 1), (-4, 1), (2**16, 2**16)]
        stride, scale = self.chance.choice(strides)
        step = self.value(f"mul i32 {self.value(f'mul i32 %trip, {stride}')}, {scale}")
        return self.add(step, self.value("mul i32 %id, 4"))

    def copy(self):
        start = self.add(self.buffer(), self.value("mul i32 %wave, 64"))
        form = self.chance.choice(["lds", "async.lds"])
        self.lines.append(_COPY.format(form, self.value(f"at i32 @lds, {start}"), self.offset()))

    def fetch(self):
        offset = self.offset()
        if self.chance.random() < 0.5:
            self.take(self.value(f"call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(rsrc %d, i32 {offset}, i32 0, i32 0)"))
            return
        tensor = "%data" if self.is_careful() else "%out"
        self.take(self.value(f"load i32, gptr {self.value(f'at i8 {tensor}, {offset}')}, align 4"))

    def multiply(self):
        operands = []
        for word in (self.sum, "%id"):
            octets = self.value(f"bitcast i32 {word} to <4 x i8>")
            operands.append(self.value(f"uitofp <4 x i8> {octets} to <4 x half>"))
        product = "zeroinitializer"
        for _ in range(3):
            product = self.value(_MFMA.format(*self.chance.choices(operands, k=2), product))
        self.take(self.value(f"bitcast float {self.value(f'extractelement <4 x float> {product}, i32 1')} to i32"))
