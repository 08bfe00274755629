import os

# As the site's settings do for a worker. Benchmarks of the core never load them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
