"""How spool.jit shares variables with other threads, other handles and signals."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import spool
from comparing import tf

# The second is large enough to be updated in place, and to be read by an op of its own.
sizes = pytest.mark.parametrize("rows", [4, 100_000])


@sizes
def test_threads_lose_no_update_even_to_tensorflow(rows):
    total = tf.Variable(tf.zeros(rows, tf.int32))
    ones = tf.ones(rows, tf.int32)
    functions = [
        spool.jit(lambda: [total.assign_add(ones), None][1]),
        spool.jit(lambda: [total.scatter_add(tf.IndexedSlices([1000], [0])), None][1]),
        lambda: total.assign_add(1_000_000 * ones),
    ]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda index: functions[index % 3](), range(900)))
    assert total[:2].numpy().tolist() == [300_300_300, 300_000_300]


def test_threads_lose_no_append():
    log = tf.Variable(tf.zeros([0], tf.int32), shape=[None])
    append = spool.jit(lambda x: [log.assign(tf.concat([log, [x]], 0)), None][1])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda index: append(tf.constant(index)), range(200)))
    assert sorted(log.numpy()) == list(range(200))


@pytest.mark.parametrize("shape", [[], None])
def test_a_branch_not_taken_keeps_another_threads_value(shape):
    rate, stop = tf.Variable(0, shape=tf.TensorShape(shape)), threading.Event()

    @spool.jit
    def work(has_diverged):
        state = tf.constant(1.0)
        for _ in tf.range(20_000):
            state = tf.sin(state)
        if has_diverged:
            rate.assign(-1)
        return state

    def repeat():
        while not stop.is_set():
            work(tf.constant(False))

    work(tf.constant(False))
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(repeat)
        for _ in range(200):
            rate.assign_add(1)
        stop.set()
        running.result()
    assert rate.numpy() == 200


@sizes
def test_two_handles_are_one_variable(rows):
    total = tf.Variable(tf.ones(rows))
    handle = tf.identity(total.handle)

    @spool.jit
    def update():
        first = total.assign_add(tf.ones(rows))
        with tf.control_dependencies([first[0]]):
            second = tf.raw_ops.AssignAddVariableOp(resource=handle, value=tf.fill([rows], 10.0))
        with tf.control_dependencies([second]):
            return total[0]

    @spool.jit
    def read_through_the_other():
        with tf.control_dependencies([total.assign_add(tf.ones(rows))[0]]):
            return tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32)[0]

    assert [each().numpy() for each in (update, update, read_through_the_other)] == [12, 23, 24]
    assert set(total.numpy()) == {24}


@sizes
@pytest.mark.parametrize("outer", [lambda function: function, tf.function], ids=["eager", "graph"])
def test_an_update_in_place_spares_earlier_reads_and_is_undone_by_a_failure(rows, outer):
    table = tf.Variable(tf.zeros([rows, 2]))

    @spool.jit
    def store(positions):
        old = table[0]
        for position in positions:
            table.scatter_add(tf.IndexedSlices([[1.0, 2.0]], [position]))
        return old

    store = outer(store)
    earlier = table.read_value()
    assert store(tf.constant([0, 2, 0])).numpy().tolist() == [0, 0] and not earlier.numpy().any()
    tf.gather(table, [0])
    assert store(tf.constant([0, 2, 0])).numpy().tolist() == [2, 4]
    wanted = table.numpy()
    for positions in [0, 1, rows], [*range(rows), *range(rows), -1]:
        with pytest.raises(tf.errors.InvalidArgumentError):
            store(tf.constant(positions))
        np.testing.assert_array_equal(table, wanted)


def test_one_row_takes_no_memory_for_the_rest():
    table, count = tf.Variable(tf.zeros([100_000, 16])), tf.Variable(0)

    @spool.jit(memory_limit=100_000)
    def store(row):
        old = tf.gather(table, [count])
        table.scatter_nd_update([[count]], [row])
        table[count + 1, :2].assign(row[:2])
        return 2 * old + table[count.assign_add(1)]

    assert [store(tf.ones(16)).numpy().sum() for _ in range(2)] == [2, 6]


def test_a_variable_may_change_its_shape_only_if_it_has_none():
    free = tf.Variable(1.0, shape=tf.TensorShape(None))
    grow = spool.jit(lambda: free.assign(tf.stack([free, free + 1])))
    grow(), grow()
    assert free.numpy().tolist() == [[1, 2], [2, 3]]


def test_ctrl_c_assigns_all_variables_or_none(run_python):
    script = """
        import os, signal, threading
        import spool, tensorflow as tf
        signal.signal(signal.SIGINT, signal.default_int_handler)
        counters = [tf.Variable(0, shape=tf.TensorShape(None) if i == 7 else []) for i in range(10)]

        def step(chosen, limit):
            for counter in chosen:
                counter.assign_add(1)
            while limit != 0:
                limit = limit * 1.0
            return limit

        for chosen in counters[:7], counters:
            compiled = spool.jit(lambda limit: step(chosen, limit))
            for attempt in range(10):
                for counter in counters:
                    counter.assign(0)
                compiled(tf.constant(0.0))
                limit = tf.constant(float(attempt == 0))
                timer = threading.Timer(0.05 + attempt / 1000, os.kill, (os.getpid(), signal.SIGINT))
                try:
                    timer.start()
                    # Python drops an interrupt that lands in a finaliser.
                    for _ in range(5000):
                        compiled(limit)
                    timer.join()
                except KeyboardInterrupt:
                    pass
                print(len({int(counter) for counter in chosen}), end="")
    """
    assert run_python(script) == "1" * 20


def test_variables_on_another_device(run_python):
    script = """
        import spool, tensorflow as tf
        (cpu,) = tf.config.list_physical_devices("CPU")
        tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
        near = tf.Variable(1.0)
        with tf.device("CPU:1"):
            far, gain = tf.Variable(10.0), tf.Variable(2.0)

        @spool.jit
        def step(assigns):
            if assigns:
                far.assign_add(near.assign_add(1.0))
            return gain * far

        with tf.GradientTape() as tape:
            y = step(tf.constant(True))
        results = y, tape.gradient(y, gain), step(tf.constant(False)), tf.function(step)(tf.constant(True)), far
        print(*[float(each) for each in results])

        near.assign(0)
        list(tf.data.Dataset.range(3000).map(spool.jit(lambda _: near.assign_add(1.0)), num_parallel_calls=4))
        print(float(near))

        strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
        with strategy.scope():
            each = tf.Variable(0.0, synchronization=tf.VariableSynchronization.ON_READ)
        count = spool.jit(lambda x: each.assign_add(x))
        strategy.run(lambda: count(tf.constant(1.0)))
        print(*[float(replica) for replica in each.values])
    """
    assert run_python(script) == "24.0 12.0 24.0 30.0 15.0\n3000.0\n1.0 1.0\n"


def test_a_forked_child_assigns_a_variable_without_a_fixed_shape(run_python):
    script = """
        import os, signal
        import spool, tensorflow as tf
        log = tf.Variable([0.0], shape=[None])
        double = spool.jit(lambda: log.assign(tf.concat([log, log], 0)))
        double()
        if not (child := os.fork()):
            signal.alarm(60)
            double()
            os._exit(len(double()))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    assert run_python(script) == "8\n"


def test_traces_share_their_threads(run_python):
    script = """
        import os
        import spool, tensorflow as tf
        weights = tf.ones([512, 512])
        layer = spool.jit(lambda x: x @ weights, threads=4, timeout=3600)
        counts = []
        for rows in range(256, 262):
            layer(tf.ones([rows, 512]))
            counts.append(len(os.listdir("/proc/self/task")))
        print(counts[-1] - counts[0])
    """
    assert run_python(script) == "0\n"
