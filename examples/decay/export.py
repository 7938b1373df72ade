import numpy as np
import tensorflow as tf


@tf.function(input_signature=[tf.TensorSpec([2], tf.float32, name="start")])
def decay(start: tf.Tensor) -> list[tf.Tensor]:
    state, path = start, tf.TensorArray(tf.float32, 0, dynamic_size=True)
    while tf.reduce_max(state) > 1:  # The data decides how long the array gets.
        state *= 0.5
        path = path.write(path.size(), state)
    path = path.stack()
    return [tf.identity(path, "path"), tf.identity(tf.gradients(path, start)[0], "slope")]


tf.io.write_graph(decay.get_concrete_function().graph, ".", "graph.pb", as_text=False)
np.save("start.npy", np.array([8, 4], np.float32))
