"""Small studies for the tests."""

from concurrent.futures import Executor, Future

from ecga import ECGA, Study, problems

ALGORITHMS = {"restart": ECGA(60, 4, on_change="restart"), "rtr": ECGA(60, 4, variation="sample", replacement="rtr")}


class Inline(Executor):
    """Runs each job at once, and counts them."""

    submitted = 0

    def submit(self, job):
        self.submitted += 1
        future = Future()
        try:
            future.set_result(job())
        except Exception as error:
            future.set_exception(error)
        return future


def study(**changes):
    arguments = {
        "problems": {"trap": problems.dynamic_trap(3, 6, 3), "parabola": problems.moving_parabola(3, variables=2)},
        "algorithms": ALGORITHMS,
        "seeds": 4,
        "generations": 9,
    }
    return Study(**arguments | changes)


def run(study, out=None, workers=None):
    return study.run(out, workers=workers or Inline(), progress=False)
