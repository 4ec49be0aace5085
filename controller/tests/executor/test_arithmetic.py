"""Random programs of assignments and branches, against Python's unbounded integers."""

import operator
import random

from p4qos._softswitch import ExecutorError, Switch
from support.programs import program

FIELDS = {"a": 1, "b": 7, "c": 13, "d": 32, "e": 63, "f": 64, "g": 64, "h": 65, "i": 128, "j": 131}
SIGNED = {"c", "g", "h"}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
ARITHMETIC |= {"&": operator.and_, "|": operator.or_, "^": operator.xor}
COMPARISONS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, ">": operator.gt}
COMPARISONS |= {"<=": operator.le, ">=": operator.ge}


def wrap(value, width, signed):
    half = 1 << width - 1 if signed else 0
    return (value + half) % (1 << width) - half


CASTS = {
    "two_comp_mod": lambda value, width: wrap(value, width, True),
    "usat_cast": lambda value, width: max(0, min(value, 2**width - 1)),
    "sat_cast": lambda value, width: max(-(2 ** (width - 1)), min(value, 2 ** (width - 1) - 1)),
}


def edgy(draw, width):
    return draw.choice([0, 1, 2**width - 1, 2 ** (width - 1), 2**64 - 1, draw.getrandbits(width)]) % 2**width


# An expression is its JSON and a function of the fields.
def constant(value):
    return {"type": "hexstr", "value": hex(value)}, lambda _: value


def field(name):
    return {"type": "field", "value": ["numbers", name]}, lambda fields: fields[name]


def node(op, function, *operands):
    keys = ("cond", "left", "right")[-len(operands) :]
    body = {"op": op, "left": None} | {key: operand[0] for key, operand in zip(keys, operands, strict=True)}
    return {"type": "expression", "value": body}, lambda fields: function(*(o[1](fields) for o in operands))


def condition(draw, depth):
    op = draw.choice([*COMPARISONS, "and", "or", "not", "d2b"] if depth > 0 else ["d2b"])
    if op in COMPARISONS:
        return node(op, COMPARISONS[op], number(draw, depth - 1), number(draw, depth - 1))
    if op == "d2b":
        return node(op, bool, number(draw, depth - 1))
    if op == "not":
        return node(op, operator.not_, condition(draw, depth - 1))
    function = operator.and_ if op == "and" else operator.or_
    return node(op, function, condition(draw, depth - 1), condition(draw, depth - 1))


def number(draw, depth):
    if depth <= 0 or draw.random() < 0.2:
        if draw.random() < 0.7:
            return field(draw.choice(list(FIELDS)))
        return constant(edgy(draw, draw.choice([3, 32, 64, 100])) * draw.choice([1, 1, -1]))
    op = draw.choice([*ARITHMETIC, *CASTS, "+", "-", "&", "<<", ">>", "~", "?", "b2d"])
    left = number(draw, depth - 1)
    if op in ARITHMETIC:
        return node(op, ARITHMETIC[op], left, number(draw, depth - 1))
    if op in CASTS:
        return node(op, CASTS[op], left, constant(draw.choice([2, 8, 32, 63, 64, 65, 128])))
    if op in ("<<", ">>"):
        by = field("b") if draw.random() < 0.2 else constant(draw.choice([0, 1, 31, 63, 64, 65, 128]))
        return node(op, operator.lshift if op == "<<" else operator.rshift, left, by)
    if op == "?":
        otherwise = number(draw, depth - 1)
        return node(
            op, lambda test, yes, no: yes if test else no, condition(draw, depth - 1), left, otherwise
        )
    return node(op, operator.invert, left) if op == "~" else node(op, int, condition(draw, depth - 1))


def statement(draw, position):
    """Its JSON, and a function that changes the fields and returns the next position."""
    if draw.random() < 0.3:
        (test, holds), target = condition(draw, 2), position + draw.randint(2, 4)
        call = {"op": "_jump_if_zero", "parameters": [test, constant(target)[0]]}
        return call, lambda fields: position + 1 if holds(fields) else target
    name, (source, value) = draw.choice(list(FIELDS)), number(draw, draw.randrange(4))

    def assign(fields):
        fields[name] = wrap(value(fields), FIELDS[name], name in SIGNED)
        return position + 1

    return {"op": "assign", "parameters": [field(name)[0], source]}, assign


def packed(fields):
    bits = "".join(f"{fields[name] % 2**width:0{width}b}" for name, width in FIELDS.items())
    return int(bits, 2).to_bytes(len(bits) // 8)


def check(seed):
    """False if the program is refused."""
    draw = random.Random(seed)
    calls, steps = zip(*(statement(draw, position) for position in range(6)), strict=True)
    try:
        switch = Switch(program([[name, width, name in SIGNED] for name, width in FIELDS.items()], calls))
    except ExecutorError as error:
        assert "wider than 64 bits is not implemented" in str(error)
        return False
    for _ in range(12):
        fields = {name: wrap(edgy(draw, width), width, name in SIGNED) for name, width in FIELDS.items()}
        packet, position = packed(fields), 0
        while position < len(steps):
            position = steps[position](fields)
        wanted = [(0, packed(fields), len(packet))]
        assert switch.trace(0, packet).frames == wanted, f"seed {seed}, not specialised"
        assert switch.process(0, packet) == wanted, f"seed {seed}"
    return True


def test_a_program_computes_with_unbounded_integers_or_is_refused():
    assert sum(check(seed) for seed in range(500)) > 250
