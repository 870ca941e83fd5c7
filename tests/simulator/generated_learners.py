"""Generates small learners from a grammar, and compares each in Python and with `compile`.

`python -m tests.simulator.generated_learners COUNT [FIRST SEED]` tries many, and the ordinary
learners too.
"""

import collections
import random
import re
import sys
import warnings

import numpy as np

from regretlab.environments.users.alpha import Alpha
from regretlab.experiments.plugins.compiling import with_python_fallback
from regretlab.simulator.adapters.attempt import current_attempt
from regretlab.simulator.errors import RunError
from regretlab.simulator.simulation import Conditions
from regretlab.simulator.timeline import Delivery
from tests.harness import simulate, small_queries
from tests.simulator import ordinary_learners

TEMPLATE = """
import math
import numpy as np

SCALE = 3

def halved(value, by=2):
    return value / by

class Generated:
    def start(self, world, rng):
        self.rng, self.exact, self.rounded = rng, [], []
        self.i, self.j, self.x, self.y, self.flag = 3, np.int64(-7), 0.5, np.float64(-1.25), True
        self.total, self.big, self.zero, self.last = 0, 2654435761, 0, None
        self.v, self.u = np.array([1.5, -2.0, 0.0, 0.25]), np.array([0.005, 2.5, -0.5, 7.0])
        self.n, self.mask = np.array([3, -1, 0, 200]), np.array([True, False, True, True])
        self.m, self.alias = np.arange(16.0).reshape(4, 4) - 5, self.v
        self.bytes, self.narrow = np.array([200, 100], np.uint8), np.float32([0.1, 0.7])
        self.counts, self.seen, self.mode = {{1: 2}}, set(), "fast"

    def score(self, request):
        return request.features[:, 0]

    def learn(self, request, feedback):
        t, a, b, w = request.id, 2, 1.5, request.features[0][:4] * 1.0
{}
"""

# <kind> stands for a piece of that kind. The forms before the first bar hold no other piece.
# Those after the second are where numba parts from Python, and are drawn less often.
GRAMMAR = {
    "int": """t; a; self.i; self.j; 0; 1; 7; -3; SCALE; feedback.shown[0]; len(self.exact) |
        (<int> + <int>); (<int> - <int>); (<int> * <int>); (<int> // 3); (<int> % -5); (-<int>);
        (<int> // (t + 1)); (<int> % (t + 2)); abs(<int>); (<int> ** 2); (<int> & <int>);
        (<int> ^ 5); (~<int>); (<int> << 2); (<int> >> 1); int(<float>); round(<float>);
        math.floor(<float>); math.ceil(<float>); max(<int>, <int>); min(<int>, <int>); int(<bool>);
        (<int> + <bool>); <ints>[<index>]; <ints>.sum(); <ints>.max(); np.argmax(<floats>);
        <floats>.argmin(); <bools>.sum(); (<int> if <bool> else <int>); sum(<list>); len(<list>);
        self.rng.integers(9); np.sign(<int>); max(<list>); np.count_nonzero(<floats>) |
        self.big; (8 * self.big * self.big % 1000003); (<int> << 70); ((t + 31) ** 12 % 1000);
        (<int> // <int>); (<int> % self.zero); (<bool> + <bool>); (~<bool>); (-<bool>);
        (self.bytes[0] + self.bytes[1]); (<int> ** <int>); (<int> >> <int>); self.counts[1];
        (2 ** 62 + <int> * 2 ** 61); divmod(<int>, 3)[1]; (<bool> * <bool>); <ints>[<int>]""",
    "float": """b; self.x; self.y; 0.5; -2.0; 1e-3; request.time; self.rng.random() |
        (<float> + <number>); (<number> - <float>); (<float> * <number>); (<number> / 4);
        (<int> / (t + 1)); (<float> // 0.3); (<float> % -0.7); (-<float>); abs(<float>);
        float(<number>); math.sqrt(abs(<number>)); np.sqrt(abs(<float>)); max(<float>, <float>);
        <floats>[<index>]; <floats>.max(); np.min(<floats>); <matrix>[<index>, <index>];
        np.clip(<float>, -1, 1); np.maximum(<float>, <number>); halved(<number>); np.floor(<float>);
        (<float> * <bool>); self.rng.normal(<number>, 2); self.rng.uniform(-1, 2);
        math.hypot(<float>, <number>); np.round(<float>, 2); np.median(<floats>) |
        (<number> / <number>); (1.0 / self.zero); round(<float>, 2); round(1 / (t + 200), 2);
        (self.narrow[0] + self.narrow[1]); np.float32(<float>); math.sqrt(<float>); np.nan; np.inf;
        (<float> % <float>); (0.5 / (t * 9000 + 1) ** 4); (self.big ** 2 / 3); 1e308""",
    "number": """self.total; t; b |
        <int>; <float>; max(0, <float>); min(<number>, 1); (<int> if <bool> else <float>);
        (<number> + <number>); (<number> * <int>); (<number> // 2); (<number> % 3); abs(<number>);
        sum([f for f in <floats> if f > 1][:1]); (-<number>) |
        (<number> * self.big * self.big % 1000); (<bool> or <number>); max(<bool>, <int>)""",
    "bool": """self.flag; True; (t % 2 == 0); (self.last is None); (self.mode == "fast") |
        (<number> < <number>); (<int> == <int>); (<int> >= <float>); (not <bool>); (not <number>);
        (<bool> and <bool>); (<bool> or <bool>); (<bool> & <bool>); (<bool> ^ <bool>);
        <bools>.any(); np.all(<bools>); <bools>[<index>]; (<int> in <ints>); (<int> in <list>);
        (<int> in self.seen); (<int> not in self.counts); bool(<float>); math.isnan(<float>) |
        (<bool> is True); (2 ** 53 + <int> > 2.0 ** 53); isinstance(<number>, int)""",
    "index": "0; -1; 2; (t % 4) | (<int> % 4) | 4; <bool>",
    "list": """[1, t]; list(feedback.shown[:3]) |
        [<int>, <int>]; [k * <int> for k in range(3)]; sorted(<list>); (<list> + <list>);
        <ints>.tolist(); <list>[::-1]; [p + q for p, q in zip(<ints>, <list>)] |
        [k for k in <ints> if k > 500]; [<int>, <float>]; list({<int>, <int>})""",
    "floats": """w; self.v; self.u; self.alias; np.ones(4); self.rng.normal(size=4) |
        (<floats> + <floats>); (<floats> * <number>); (<number> - <floats>); (<floats> / <floats>);
        (<ints> / <int>); (<floats> * <bools>); (<ints> + <float>); (-<floats>); np.abs(<floats>);
        (<floats> ** 2); <floats>[::-1]; <floats>[<ints> % 4]; np.sort(<floats>); np.sign(<floats>);
        np.where(<bools>, <floats>, <number>); np.maximum(<floats>, <number>); <floats>.copy();
        np.clip(<floats>, -1, <number>); <matrix>[<index>]; <matrix>[:, <index>]; (<floats> % 2);
        <ints>.astype(float); np.full(4, <float>); np.cumsum(<floats>); <matrix>.max(axis=0);
        np.array([<float>, <number>, 1, 2.0]); np.sqrt(<floats>); np.round(<floats>, 1) |
        <floats>.astype(np.float32); np.full(4, <number>); <floats>[:3]; request.features[1][:4]""",
    "ints": """self.n; np.arange(4); feedback.shown[:4] |
        (<ints> + <ints>); (<ints> * <int>); (<ints> // <int>); (<ints> % 3); (<ints> - <bools>);
        np.argsort(<floats>); <bools>.astype(int); np.minimum(<ints>, <int>); (<bools> * <int>);
        np.array([<int>, <int>, t, 1]); self.rng.permutation(4); self.rng.integers(0, 5, size=4);
        np.cumsum(<bools>); (<ints> ** 2); np.abs(<ints>); (<ints> & 6) |
        (<ints> * self.big * self.big); <floats>.astype(int); (<ints> ** <int>); (<ints> << 70)""",
    "bools": """self.mask |
        (<floats> > <number>); (<ints> == <ints>); (~<bools>); (<bools> & <bools>);
        (<bools> + <bools>); (<bools> * <bool>); np.isnan(<floats>); np.isin(<ints>, <ints>) |
        (<bools> - <bools>)""",
    "matrix": """self.m; np.eye(4) |
        np.outer(<floats>, <floats>); <matrix>.T; (<matrix> + <floats>); (<matrix> * <number>);
        (<floats>[:, None] - <floats>); <matrix>[<ints> % 4]; np.diag(<floats>) |
        <matrix>[1:]""",
    # These may differ in their last digits, and so are not computed with further.
    "rounded": """self.u.mean() |
        np.abs(<floats>).sum(); (abs(<floats>) @ abs(<floats>)); np.linalg.norm(<floats>);
        (abs(<matrix>) @ abs(<floats>)); (abs(<matrix>) @ abs(<matrix>)); np.exp(<floats>);
        np.tanh(<number>); abs(<matrix>).mean(axis=1); (abs(<float>) ** 1.5); (0.9 ** <int>);
        math.log(abs(<number>) + 1); np.log1p(<floats>); <ints>.mean(); (2 ** <floats>) |
        math.exp(<float> * 900); math.log(<number>); (<float> ** <float>)""",
    "any": "t | <int>; <float>; <number>; <bool>; <floats> * 1; <ints> * 1; <bools>.copy() | t",
    "statement": """self.i += 1 |
        self.i = <int> % 1000; self.j = <int> % 77; a = <int>; b = <float>; w = <floats> * 1.0;
        self.x = <float>; self.total += <number>; self.flag = <bool>; self.last = <float>;
        self.v += <floats>; self.u *= <number>; self.v = <floats> + 0; self.n += <ints> % 3;
        self.v[<index>] = <number>; self.n[<index>] = <float>; self.u[1:] = self.u[:-1];
        self.v[<ints> % 4] += <floats>; self.u[<bools>] = <number>; self.m[<index>] -= <floats>;
        self.m += <matrix>; self.mask[<index>] = <bool>; self.alias -= self.v[::-1];
        self.seen.add(<int>); self.counts[<int>] = <any>; self.x, b = b, <float>;
        if <bool>: <statement>; for k in range(<int> % 3): <statement>; self.m[:, 1] = <floats>;
        for k, f in enumerate(<floats>): b += k * f; self.exact.append(<any>);
        self.n -= self.n[::-1]; self.mask ^= self.mask[::-1]; self.m[:] = self.m.T;
        np.add.at(self.v, <ints> % 4, <float>) |
        self.i *= self.big; self.n += <floats>; self.n = <floats>; self.counts[1] += <number>;
        self.exact.append(<list>); self.v = <floats>; self.exact.append(self.last + 1);
        if t > 3: self.i = <float>; self.total = <bool>; request.features[0][0] = <float>""",
}
FORMS = {
    kind: [[form.strip() for form in group.split(";")] for group in forms.split("|")]
    for kind, forms in GRAMMAR.items()
}
STEPS = 8


def source_of(seed):
    rng = random.Random(seed)
    risk = rng.choice([0, 0.02, 0.1])

    def piece(kind, depth, is_nested=False):
        leaves, usual, risky = FORMS[kind]
        forms = leaves if depth <= 0 else risky if rng.random() < risk else usual
        form = rng.choice([one for one in forms if not (is_nested and ": " in one)])
        return re.sub(
            r"<(\w+)>", lambda at: piece(at[1], depth - rng.choice([1, 1, 2]), True), form
        )

    lines = [piece("statement", 3) for _ in range(3)]
    lines += [f"self.exact.append({piece('any', 4)})" for _ in range(2)]
    lines += [f"self.rounded.append({piece('rounded', 2)})", "self.exact.append((a, b, w * 1))"]
    return TEMPLATE.format("\n".join(f"        {line}" for line in lines))


def spelled_out(value):
    """It tells 1 from 1.0 and from True, but not Python's numbers from NumPy's."""
    if isinstance(value, np.ndarray):
        return str(value.dtype), spelled_out(value.tolist())
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    if isinstance(value, list | tuple | dict | set):
        items = value.items() if isinstance(value, dict) else value
        return type(value), list(map(spelled_out, sorted(items) if type(value) is set else items))
    value = value.item() if isinstance(value, np.generic) else value
    return repr(value + 0.0 if isinstance(value, float) else value)  # 0.0 and −0.0 are equal


def outcome(source, compiles):
    """The learner's attributes after a run, or its error, and the notes on what ran plain."""

    def play():
        namespace = {"__name__": "__main__"}
        exec(source, namespace)
        simulation, _ = simulate(small_queries(), Alpha(), namespace["Generated"](), steps=STEPS)
        return vars(simulation.learner), current_attempt().notes

    try:
        with warnings.catch_warnings(action="ignore"):
            return with_python_fallback(play, compiles)
    except RunError as error:
        return {"error": str(error), "rounded": []}, None


def compare(source):
    """Asserts that both ways agree, and says how the learner ran with `compile`."""
    (plain, _), (compiled, notes) = outcome(source, False), outcome(source, True)
    assert plain.keys() == compiled.keys(), (plain.get("error"), compiled.get("error"))
    for ours, theirs in zip(compiled.pop("rounded"), plain.pop("rounded"), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-12, strict=True)
    for name in plain:
        assert spelled_out(compiled[name]) == spelled_out(plain[name]), name
    if notes:
        return "fell back in mid-run" if "the compiled run stopped" in notes[0] else "ran plain"
    return "raised both ways" if notes is None else "compiled"


def compare_ordinary(cls):
    def play():
        late = Conditions(delivery=Delivery(5))
        _, steps = simulate(small_queries(), Alpha(noise=0.5), cls(), late, steps=300)
        return steps["utility_regret"], current_attempt().notes

    (plain, _), (compiled, notes) = (with_python_fallback(play, way) for way in (False, True))
    np.testing.assert_allclose(compiled, plain)
    return notes[0] if notes else f"{cls.__name__} is compiled."


def main(count, first=0):
    for cls in vars(ordinary_learners).values():
        if hasattr(cls, "learn"):
            print(compare_ordinary(cls), flush=True)
    tally = collections.Counter()
    for seed in range(first, first + count):
        try:
            tally[compare(source_of(seed))] += 1
        except AssertionError as error:
            tally["DIFFERED"] += 1
            print(f"Seed {seed} differs: {error}", source_of(seed), sep="\n")
    print(dict(tally))
    return "DIFFERED" in tally


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
