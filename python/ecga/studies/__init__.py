"""Studies: every algorithm on every problem with every seed, in parallel, stored, and compared."""

from ecga.studies.results import Results
from ecga.studies.study import Study, load_study

__all__ = ["Results", "Study", "load_study"]
