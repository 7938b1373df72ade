"""Make sequences of driver calls, first rightly and then with each planted fault.

A function's default for `fault` is the number of its faults.
"""

import ctypes as c
import os
import struct
from concurrent.futures import ThreadPoolExecutor

from driver import Driver, DriverError, report
from kernels import HEADER, write_kernel

INCREMENT = HEADER + write_kernel(
    "increment", "ld.global.b32 %r1, [%own]; add.u32 %r1, %r1, 1; st.global.b32 [%own], %r1;"
).replace("\n{", "\n.maxntid 2\n{")
cuda = Driver()


def increment(module, data, **options):
    cuda.launch(module, "increment", data, 0, **{"threads": 2} | options)


def read_words(address, count=2):
    return struct.unpack(f"{count}i", cuda.download(address, 4 * count))


def try_call(name, *arguments):
    try:
        getattr(cuda, name)(*arguments)
    except DriverError as error:
        return str(error).split()[-1]
    return "success"


def contexts(fault=4):
    if fault != 1:
        cuda.cuInit(0)
    device = cuda.get("cuDeviceGet", 1)
    context = cuda.get("cuDevicePrimaryCtxRetain", 1 if fault == 2 else device)
    if fault != 3:
        cuda.cuCtxSetCurrent(context)
    cuda.cuMemFree_v2(cuda.get("cuMemAlloc_v2", 8))
    assert cuda.get("cuCtxGetCurrent") == context
    cuda.cuCtxSetCurrent(None)
    for _ in range(2 if fault == 4 else 1):
        cuda.cuDevicePrimaryCtxRelease_v2(device)
    name = c.create_string_buffer(99)
    cuda.cuDeviceGetName(name, 99, device)
    return name.value.decode()


def copies(fault=5):
    data = cuda.open().get("cuMemAlloc_v2", 24)
    cuda.cuMemsetD32_v2(data, 7, 7 if fault == 1 else 2)
    cuda.cuMemcpyDtoD_v2(data + (4 if fault == 2 else 8), data, 8)
    if fault == 3:
        c.string_at(data, 1)
    if fault == 4:
        cuda.cuMemcpyHtoD_v2(data, data + 8, 8)
    if fault == 5:
        cuda.cuCtxSynchronize()
        cuda.cuMemFree_v2(data)
    # The second column of one matrix goes to the first of another.
    rows = (c.c_int * 4)(1, 2, 3, 4)
    cuda.cuMemcpy2DAsync_v2(struct.pack("16Q", 4, 0, 1, c.addressof(rows), 0, 0, 8, 0, 0, 2, 0, data, 0, 12, 4, 2), 0)
    return read_words(data, 5)


def pointers(fault=0):
    data, pinned = cuda.open(1).get("cuMemAlloc_v2", 24), cuda.get("cuMemHostAlloc", 8, 0)
    values = (c.c_uint64 * 5)()
    places = (c.c_size_t * 5)(*range(c.addressof(values), c.addressof(values) + 40, 8))
    cuda.cuPointerGetAttributes(5, (c.c_int * 5)(1, 2, 9, 11, 12), places, data + 5)
    assert list(values) == [cuda.context, 2, 1, data, 24]
    cuda.cuMemGetAddressRange_v2(values, c.byref(values, 8), data + 23)
    assert values[:2] == [data, 24]
    return cuda.get("cuPointerGetAttribute", 2, pinned), try_call("cuPointerGetAttribute", values, 2, values)


def launches(fault=5):
    module, data = cuda.open().load(INCREMENT), cuda.upload(bytes(8))
    if fault == 5:
        data = cuda.open(1).get("cuMemAlloc_v2", 8)
        cuda.cuCtxPopCurrent_v2(None)
    shared = 47 * 1024 + (fault == 3)
    increment(module, 64 if fault == 1 else data, threads=3 if fault == 2 else 2, shared=shared)
    if fault != 4:
        cuda.cuStreamSynchronize(0)
    function = cuda.get("cuModuleGetFunction", module, b"increment")
    fitting = cuda.get("cuOccupancyMaxActiveBlocksPerMultiprocessor", function, 2, shared)
    cuda.cuModuleUnload(module)
    return read_words(data), fitting


def modules(fault=5):
    body = {1: "frob.b32 %r1, %r1;", 2: "add.sat.s32 %r1, %r1, 1;", 3: "cp.async.wait_all;"}.get(fault, "")
    header = HEADER.replace("sm_90", "sm_80" if fault == 4 else "sm_75")
    cuda.open(1).load(header + write_kernel("k", "add.u32 %r1, %r99, 1;" if fault == 5 else body))
    return "loaded"


def streams(fault=3):
    module, data = cuda.open().load(INCREMENT), cuda.upload(bytes(16))
    first, second, event = cuda.get("cuStreamCreate", 1), cuda.get("cuStreamCreate", 1), cuda.get("cuEventCreate", 2)
    if fault != 1:
        cuda.cuStreamSynchronize(1)
    cuda.cuEventRecord(event, first)
    increment(module, data, stream=first)
    increment(module, data + 8, stream=second)
    if fault != 2:
        cuda.cuEventRecord(event, first)
    cuda.cuStreamWaitEvent(second, event, 0)
    increment(module, data, stream=second)
    if fault != 3:
        cuda.cuStreamSynchronize(second)
    # Blocking streams take turns with the legacy one.
    increment(module, data, stream=2)
    increment(module, data, stream=0)
    increment(module, data, stream=cuda.get("cuStreamCreate", 0))
    return read_words(data, 4)


def pinned(fault=4):
    data, host = cuda.open().get("cuMemAlloc_v2", 4), cuda.get("cuMemAllocHost_v2", 4)
    word, event = c.c_int.from_address(host), cuda.get("cuEventCreate", 0)
    word.value = 5
    cuda.cuMemcpyHtoDAsync_v2(data, host, 4, 0)
    cuda.cuEventRecord(event, 0)
    answers = [try_call("cuEventQuery", event) for _ in range(1 if fault == 1 else 2)]
    word.value = 6
    cuda.cuMemcpyDtoHAsync_v2(host, data, 4, 0)
    cuda.cuEventRecord(event, 0)
    answers.append(word.value)
    if fault == 2:
        cuda.cuMemFreeHost(host)
    if fault == 3:
        cuda.cuMemFree_v2(data)
    if fault == 4:
        word.value = 7
    cuda.cuEventSynchronize(event)
    answers.append(word.value)
    cuda.cuMemFreeHost(host)
    cuda.cuMemFree_v2(data)
    return answers


def sticky(fault=1):
    os.environ["SPOOL_EMULATOR_FAULT"] = str(2 * fault)
    module, data = cuda.open().load(INCREMENT), cuda.upload(bytes(8))
    increment(module, data)
    increment(module, data)
    waited = try_call("cuCtxSynchronize")
    cuda.cuDevicePrimaryCtxRelease_v2(cuda.device)
    return waited, try_call("cuDevicePrimaryCtxRetain", c.byref(c.c_void_p()), cuda.device)


def forks(fault=1):
    if fault:
        cuda.open()
    if os.fork():
        os.wait()
        os._exit(0)
    return try_call("cuInit", 0)


def threads(fault=0):
    def work(_):
        own = Driver().open()
        module, data = own.load(INCREMENT), own.get("cuMemAlloc_v2", 8)
        own.cuMemsetD8Async(data, 0, 8, 2)
        for _ in range(200):
            increment(module, data, stream=2)
        return read_words(data)[0]

    return list(ThreadPoolExecutor(4).map(work, range(4)))


for scenario in contexts, copies, pointers, launches, modules, streams, pinned, sticky, forks, threads:
    for number in range(scenario.__defaults__[0] + 1):
        report(f"{scenario.__name__}, fault {number}" if number else scenario.__name__, scenario, number)
