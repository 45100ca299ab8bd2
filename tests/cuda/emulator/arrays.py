"""A device array that refuses what CuPy refuses, and what CuPy would silently get wrong."""

from types import SimpleNamespace

import numpy as np

from peakwise_kernels.cuda import gpu

# Each with the keywords that it may be given. A test holds these against the installed CuPy.
METHODS = {
    **dict.fromkeys(["all", "any", "argmax", "argmin", "max", "mean", "min"], ("axis",)),
    **dict.fromkeys(["cumsum", "sum"], ("axis", "dtype")),
    **dict.fromkeys(["argsort", "clip", "copy", "diagonal", "ravel", "reshape", "transpose"], ()),
    "astype": ("copy", "order"),
    "take": ("axis",),
}


class DeviceArray(np.lib.mixins.NDArrayOperatorsMixin):
    """Wraps an ndarray: a subclass would turn into one unnoticed. Has no `__index__` and no hash."""

    __slots__ = ("_values", "device", "machine")

    def __init__(self, machine, values):
        self.machine, self.device = machine, machine.current_device()
        self._values = np.asarray(values)
        machine.account_for(self._values)

    def __getattr__(self, name):
        if name in ("dtype", "flags", "itemsize", "nbytes", "ndim", "shape", "size"):
            return getattr(self._values, name)
        if name not in METHODS:
            raise AttributeError(f"Device arrays have no {name!r}, or it is not yet known to work in CuPy.")
        function = _STRICTER.get(name) or getattr(np.ndarray, name)
        return lambda *arguments, **options: on_device(
            self.machine, function, METHODS[name], (self, *arguments), options
        )

    @property
    def T(self):
        return self.transpose()

    @property
    def data(self):
        return SimpleNamespace(ptr=self.machine.address_of(_unwrap(self)))

    def get(self):
        self.machine.downloads.append(self.nbytes)
        return self._values.copy()

    def set(self, arr, stream):
        if (arr.dtype, arr.shape) != (self.dtype, self.shape) or not self.flags.c_contiguous:
            raise ValueError("`set` takes an array of the same type and shape, into one in C order.")
        stream.upload(_unwrap(self), arr)

    def __array__(self, *arguments, **options):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Use `.get()`.")

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        if method != "__call__":
            return NotImplemented
        return on_device(self.machine, ufunc, ("out",), inputs, options)

    def __getitem__(self, key):
        return DeviceArray(self.machine, _unwrap(self)[_unwrap(key)])

    def __setitem__(self, key, values):
        key = _unwrap(key)
        parts = key if isinstance(key, tuple) else (key,)
        if np.ndim(_unwrap(values)) and any(np.ndim(part) and part.dtype.kind != "b" for part in parts):
            places = np.arange(self.size).reshape(self.shape)[key]
            if len(np.unique(places)) < places.size:
                raise ValueError("Assigning to repeated indices has no defined winner.")
        _unwrap(self)[key] = _unwrap(values)

    def __len__(self):
        return len(self._values)

    def __iter__(self):
        raise TypeError("Iterating over a device array launches a kernel for each element.")

    def __bool__(self):
        return bool(self.get())

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    def __format__(self, specification):
        return format(self.get(), specification)

    def __dlpack_device__(self):
        return 2, self.device.id

    def __dlpack__(self, *, stream=None):
        return self._values

    def __reduce__(self):
        return _upload, (self.get(),)


def _upload(values):
    """As in CuPy, an array is unpickled onto the current device."""
    return gpu.import_cupy().asarray(values)


def on_device(machine, function, keywords, arguments, options):
    """Call a NumPy function on device arrays and scalars."""
    if unknown := options.keys() - set(keywords):
        raise TypeError(f"{function.__name__} takes no {sorted(unknown)} in CuPy, or is not yet known to.")
    # A GPU warns of nothing.
    with np.errstate(all="ignore"):
        result = function(*_unwrap(arguments), **{name: _unwrap(value) for name, value in options.items()})
    if isinstance(result, tuple):
        return tuple(DeviceArray(machine, part) for part in result)
    return DeviceArray(machine, result)


def _unwrap(value):
    if isinstance(value, DeviceArray):
        if value.device.id != value.machine.current_device().id:
            raise ValueError(f"An array on GPU {value.device.id} was used while another was current.")
        return value._values
    if isinstance(value, tuple):
        return tuple(map(_unwrap, value))
    if isinstance(value, list) and all(isinstance(item, DeviceArray) for item in value):
        return list(map(_unwrap, value))
    if isinstance(value, np.ndarray | list):
        raise TypeError("A host array or list was mixed with device arrays.")
    return value


def _argsort(values):
    return values.argsort(kind="stable")


def _cast(values, dtype, **options):
    if values.dtype.kind == "f" and np.dtype(dtype).kind in "iu":
        limits = np.iinfo(dtype)
        if not ((values >= limits.min) & (values <= limits.max)).all():
            raise ValueError("A GPU casts floats that are out of range differently.")
    return values.astype(dtype, **options)


def _cumsum(values, **options):
    if values.dtype.kind == "f":
        raise ValueError("A GPU's running sum of floats can round differently on each run.")
    return values.cumsum(**options)


_STRICTER = {"astype": _cast, "argsort": _argsort, "cumsum": _cumsum}
