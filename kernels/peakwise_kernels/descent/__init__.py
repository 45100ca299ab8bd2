"""pynndescent, kept in a helper process.

Merely importing it starts numba's threads, may change numba's settings and fails without a writable cache.
Its calls ignore Ctrl-C, and can abort a process that has forked or that makes two at once.
"""
