"""What the asv benchmarks share."""

from abc import ABC, abstractmethod

from peakwise_kernels import DeviceError, select_backend

DEVICES = ["cpu", "cuda"]


class Timed(ABC):
    """The time and peak memory of one call, with its kernels compiled. The last parameter is the device."""

    timeout = 600
    rounds = 1
    repeat = (3, 10, 3.0)  # at least, at most, and for how many seconds
    _case = None

    @abstractmethod
    def prepare(self, *case):
        """The call, with its input made."""

    def setup(self, *case):
        if case == self._case:  # asv sets up before every sample
            return
        try:
            backend = select_backend(case[-1])
        except DeviceError as error:
            raise NotImplementedError(str(error)) from error  # asv's way to skip
        self.to_device = backend.asarray
        self._call = self.prepare(*case)
        self.result, self._case = self._call(), case

    def time_call(self, *case):
        self._call()

    def peakmem_call(self, *case):
        self._call()
