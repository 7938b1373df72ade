"""The CUDA driver through ctypes, for the emulator's own tests."""

import ctypes as c
import os
import sys


class DriverError(Exception):
    pass


class Driver:
    """Its methods are the driver's functions, which raise errors. Integers are passed as 64 bits."""

    def __init__(self):
        self.library = c.CDLL("libcuda.so.1")

    def __getattr__(self, name):
        def call(*arguments):
            words = (c.c_uint64(value) if isinstance(value, int) else value for value in arguments)
            if result := getattr(self.library, name)(*words):
                text = c.c_char_p()
                self.library.cuGetErrorName(result, c.byref(text))
                raise DriverError(f"{name} gave {text.value.decode()}")

        return call

    def get(self, name, *arguments):
        """Call a function whose first argument is its result."""
        result = c.c_uint64()
        getattr(self, name)(c.byref(result), *arguments)
        return result.value

    def open(self, ordinal=0):
        self.cuInit(0)
        self.device = self.get("cuDeviceGet", ordinal)
        self.context = self.get("cuDevicePrimaryCtxRetain", self.device)
        self.cuCtxPushCurrent_v2(self.context)
        return self

    def load(self, ptx):
        log = c.create_string_buffer(1000)
        options, values = (c.c_int * 2)(5, 6), (c.c_size_t * 2)(c.addressof(log), len(log))
        try:
            return self.get("cuModuleLoadDataEx", ptx.encode(), 2, options, values)
        except DriverError as error:
            raise DriverError(f"{error}: {log.value.decode()}") from None

    def upload(self, data):
        address = self.get("cuMemAlloc_v2", len(data))
        self.cuMemcpyHtoD_v2(address, data, len(data))
        return address

    def download(self, address, size):
        data = c.create_string_buffer(size)
        self.cuMemcpyDtoH_v2(data, address, size)
        return data.raw

    def launch(self, module, name, *arguments, groups=1, threads=1, shared=0, stream=0, cooperative=0):
        words = [c.c_uint64(value) for value in arguments]
        pointers = (c.c_void_p * len(words))(*map(c.addressof, words))
        function = self.get("cuModuleGetFunction", module, name.encode())
        shape = function, groups, 1, 1, threads, 1, 1, shared, stream, pointers
        self.cuLaunchCooperativeKernel(*shape) if cooperative else self.cuLaunchKernel(*shape, None)


def report(title, function, *arguments):
    """Call a function in a process of its own, and print a line with its result or with what stopped it."""
    print(f"{title}: ", end="", flush=True)
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status not in (0, 3):
            print(f"ended with {status}", flush=True)
        return
    os.dup2(sys.stdout.fileno(), sys.stderr.fileno())
    try:
        print(function(*arguments), flush=True)
    except Exception as error:
        print(error, flush=True)
    os._exit(0)
