"""A CUDA device's memory and figures, straight from the driver."""

from __future__ import annotations

import ctypes as c

import numpy as np

MULTIPROCESSORS, MEMORY_KILOHERTZ, BUS_BITS, CACHE_BYTES = 16, 36, 37, 38


class DriverError(Exception):
    pass


class Device:
    """Makes the device's primary context, which Spool also uses, current for good."""

    def __init__(self, ordinal: int) -> None:
        self.driver = c.CDLL("libcuda.so.1")
        self.handle, context = c.c_int(), c.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDeviceGet", c.byref(self.handle), ordinal)
        self.call("cuDevicePrimaryCtxRetain", c.byref(context), self.handle)
        self.call("cuCtxSetCurrent", context)

    def call(self, function: str, *arguments: object) -> None:
        if result := getattr(self.driver, function)(*arguments):
            raise DriverError(f"{function} failed with error {result}")

    def get_attribute(self, attribute: int) -> int:
        value = c.c_int()
        self.call("cuDeviceGetAttribute", c.byref(value), attribute, self.handle)
        return value.value

    def describe(self) -> dict:
        name, version = c.create_string_buffer(256), c.c_int()
        self.call("cuDeviceGetName", name, len(name), self.handle)
        self.call("cuDriverGetVersion", c.byref(version))
        return {
            "name": name.value.decode(),
            "driver": version.value,
            "multiprocessors": self.get_attribute(MULTIPROCESSORS),
            "cache_bytes": self.get_attribute(CACHE_BYTES),
            # The bus carries data on both edges of the clock.
            "bytes_per_second": 2000 * self.get_attribute(MEMORY_KILOHERTZ) * self.get_attribute(BUS_BITS) // 8,
        }

    def upload(self, array: np.ndarray) -> int | None:
        """Give the address of a copy, for the caller to free. An empty array has none."""
        address = c.c_void_p()
        if array.nbytes:
            self.call("cuMemAlloc_v2", c.byref(address), c.c_size_t(array.nbytes))
            self.call("cuMemcpyHtoD_v2", address, c.c_void_p(array.ctypes.data), c.c_size_t(array.nbytes))
            self.call("cuCtxSynchronize")
        return address.value

    def download(self, array: np.ndarray, address: int) -> None:
        self.call("cuMemcpyDtoH_v2", c.c_void_p(array.ctypes.data), c.c_void_p(address), c.c_size_t(array.nbytes))

    def free(self, address: int | None) -> None:
        # This fails only after a kernel's fault, and must not hide that.
        if address:
            self.driver.cuMemFree_v2(c.c_void_p(address))
