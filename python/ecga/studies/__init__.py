"""Studies: every algorithm on every problem with every seed, in parallel, stored, and compared."""

from ecga.studies.bisection import Sizing, smallest_population
from ecga.studies.results import Results
from ecga.studies.study import Study, load_study
from ecga.studies.sweeps import sweep

__all__ = ["Results", "Sizing", "Study", "load_study", "smallest_population", "sweep"]
