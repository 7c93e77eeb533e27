import os
import signal

from hypothesis import HealthCheck, settings

os.environ.setdefault("MPLBACKEND", "Agg")
# Tests share the cores, where the threads of BLAS and scikit-learn would mostly spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# A shell's background job starts with SIGINT ignored, and the tests of Ctrl-C need to hear it.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("seeded")
