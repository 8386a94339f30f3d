import os

# OpenBLAS's idle threads spin, and would take a core from the servers and brokers that tests start.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
