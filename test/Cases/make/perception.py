"""Programs on images, volumes, complex signals and speech: writes recorded/perception/.

Run with no arguments to record every case, or name the cases to record.
"""

import os

# Its kernels break ties in pooling differently from TensorFlow's own.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import keras
import tensorflow as tf
from casefile import CASES, i32
from everyday import sequential
from programs import Catalog, noise, sgd_step

case = Catalog(CASES / "perception")
layers = keras.layers


def with_slopes(function, *inputs):
    """The results, and the gradient of the sum of their squares."""
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        results = tf.nest.flatten(function(*inputs))
        loss = sum(tf.reduce_sum(result**2) for result in results)
    return results, tape.gradient(loss, inputs)


@case(images=[None, None, None, 3])
def preprocessing(images=noise(1, 2, 10, 10, 3)):
    """Changes of contrast, hue and saturation, then every method of resizing."""
    images = tf.image.adjust_contrast(tf.sigmoid(images), 0.8)
    images = tf.image.adjust_saturation(tf.image.adjust_hue(images, 0.1), 1.2)
    methods = ["bilinear", "nearest", "bicubic", "area", "lanczos3", "gaussian", "mitchellcubic"]
    return [tf.image.resize(images, [7, 13], method) for method in methods]


@case()
def resizing_keeps_flat_colour(level=i32(255)):
    """A flat image keeps its level through a resize and a cast, which truncates."""
    return tf.cast(tf.image.resize(tf.fill([1, 5, 7, 3], level), [23, 19]), tf.uint8)


@case(images=[None, None, None, 3])
def gradients_of_resampling(images=noise(2, 2, 9, 8, 3), boxes=noise(3, 3, 4)):
    """The gradients of antialiased resizing, crops and colour spaces."""

    def resample(images, boxes):
        resized = [tf.image.resize(images, [4, 11], "bicubic", antialias=smooths) for smooths in (False, True)]
        crops = tf.image.crop_and_resize(images, tf.sigmoid(boxes), [0, 1, 1], [3, 4])
        return resized, crops, tf.image.rgb_to_hsv(tf.sigmoid(images))

    return with_slopes(resample, images, boxes)


@case(images=[None, 12, 12, 3])
def augmentation(images=noise(4, 2, 12, 12, 3), jitter=noise(22, 2, 6, scale=0.2)):
    """The affine transform behind Keras's random rotations and zooms, and its gradient."""
    transforms = tf.pad(tf.add(jitter, [1, 0, 0, 0, 1, 0]), [[0, 0], [0, 2]])
    return with_slopes(lambda x: keras.ops.image.affine_transform(x, transforms, fill_mode="reflect"), images)


def unet():
    image = keras.Input([20, 20, 3])
    top = layers.Conv2D(4, 3, padding="same", activation="relu")(layers.Resizing(16, 16)(image))
    low = layers.Conv2D(4, 3, padding="same")(layers.MaxPooling2D()(top))
    ups = [layers.UpSampling2D(interpolation="bilinear"), layers.UpSampling2D(), layers.Conv2DTranspose(4, 2, 2)]
    return keras.Model(image, layers.Conv2D(1, 1)(layers.Concatenate()([top, *[up(low) for up in ups]])))


@case(model=unet, images=[None, 20, 20, 3])
def unet_step(model, images=noise(5, 2, 20, 20, 3)):
    """A training step of a U-Net that resizes its input and upsamples in three ways."""
    return sgd_step(model, lambda m: tf.reduce_mean((m(images) - 1) ** 2), 0.1)


def volume_classifier():
    first = [layers.Conv3D(4, 3, activation="relu"), layers.MaxPooling3D()]
    second = [layers.Conv3D(4, 2, padding="same"), layers.AveragePooling3D(2), layers.Conv3DTranspose(2, 2, 2)]
    return sequential([10, 10, 10, 1], *first, *second, layers.Flatten(), layers.Dense(1))


@case(model=volume_classifier, volumes=[None, 10, 10, 10, 1])
def volume_classifier_step(model, volumes=noise(6, 2, 10, 10, 10, 1)):
    """A training step of a model with 3-D convolutions and pooling."""
    return sgd_step(model, lambda m: tf.reduce_mean((m(volumes) - 1) ** 2), 0.1)


@case()
def second_gradients_of_pooling(volumes=noise(7, 2, 4, 5, 4, 2)):
    """A gradient penalty through each kind of pooling."""

    def pool(volumes):
        images = volumes[0]
        by_inputs = tf.raw_ops.MaxPoolV2(input=images, ksize=[1, 2, 2, 1], strides=[1, 1, 2, 1], padding="SAME")
        in_space = [pooling(volumes, 2, 2, "SAME") for pooling in (tf.nn.max_pool3d, tf.nn.avg_pool3d)]
        return by_inputs, tf.nn.max_pool2d(images, 2, 1, "VALID"), in_space

    return with_slopes(lambda volumes: with_slopes(pool, volumes)[1], volumes)


@case()
def morphology_and_argmax(images=noise(8, 2, 6, 7, 2), element=noise(9, 2, 3, 2)):
    """The gradients of dilation, erosion and pooling with an argmax."""

    def transform(images, element):
        flags = ([1, 1, 2, 1], "SAME", "NHWC", [1, 2, 1, 1])
        pooled = tf.nn.max_pool_with_argmax(images, 2, 2, "SAME").output
        return tf.nn.dilation2d(images, element, *flags), tf.nn.erosion2d(images, element, *flags), pooled

    return with_slopes(transform, images, element)


@case()
def patches_and_pixel_shuffle(images=noise(10, 2, 8, 8, 3), weights=noise(11, 48, 48)):
    """The front of a vision transformer and the back of a super-resolution model, with their gradients."""

    def transform(images, weights):
        patches = tf.image.extract_patches(images, [1, 4, 4, 1], [1, 4, 4, 1], [1, 1, 1, 1], "VALID")
        cubes = tf.extract_volume_patches(images[None], [1, 2, 2, 2, 1], [1, 1, 2, 3, 1], "SAME")
        return tf.nn.depth_to_space(patches @ weights, 4) - images, cubes

    return with_slopes(transform, images, weights)


@case(images=[None, None, None, 2])
def reflection_padding(images=noise(12, 2, 6, 6, 2), filters=noise(13, 3, 3, 2, 2)):
    """The gradient of a convolution behind mirrored padding."""

    def block(images, filters):
        padded = [tf.pad(images, [[0, 0], [1, 2], [2, 1], [0, 0]], mode) for mode in ("REFLECT", "SYMMETRIC")]
        return [tf.nn.conv2d(each, filters, 1, "VALID") for each in padded]

    return with_slopes(block, images, filters)


@case(corners=[None, 2], scores=[None])
def detection(image=noise(14, 1, 16, 16, 3), corners=noise(15, 30, 2), scores=noise(16, 30)):
    """A detector's last stage: non-maximum suppression, then crops of the boxes that are left."""
    corners = 0.6 * tf.sigmoid(2 * corners)
    boxes = tf.concat([corners, corners + 0.4], 1)
    kept = tf.image.non_max_suppression(boxes, tf.sigmoid(scores), 5, 0.4, 0.1)
    return kept, tf.image.crop_and_resize(image, tf.gather(boxes, kept), tf.zeros_like(kept), [4, 4])


@case(inputs=[None, 8])
def complex_state_space(inputs=noise(17, 20, 8), decay=noise(18, 8), angle=noise(19, 8)):
    """A linear recurrent unit, whose state is complex and diagonal, and its gradient."""

    def run(decay, angle):
        pole = tf.exp(tf.complex(-tf.exp(decay), angle))
        states = tf.scan(lambda state, x: pole * state + x, tf.complex(inputs, tf.zeros_like(inputs)))
        mixed = tf.linalg.adjoint(states) @ tf.sqrt(states + 9) ** pole
        return tf.math.real(states), tf.abs(states), tf.math.angle(states + 9), tf.math.imag(mixed) / 100

    return with_slopes(run, decay, angle)


@case(logits=[None, None, 6])
def ctc_loss(
    logits=noise(20, 12, 3, 6), labels=i32([[1, 1, 3, 2], [4, 2, 0, 0], [3, 1, 3, 0]]), frames=i32([12, 10, 9])
):
    """The CTC loss of sparse labels, and its gradient."""
    sparse = tf.sparse.from_dense(labels)
    return with_slopes(lambda logits: tf.nn.ctc_loss(sparse, logits, None, frames, blank_index=0), logits)


@case(logits=[None, None, 5])
def ctc_decoding(logits=noise(21, 10, 2, 5, scale=3), frames=i32([10, 7])):
    """Greedy and beam decoding inside a function, which names the decoders' outputs."""

    @tf.function
    def decode(logits):
        greedy, costs = tf.nn.ctc_greedy_decoder(logits, frames)
        paths, scores = tf.nn.ctc_beam_search_decoder(logits, frames, beam_width=4, top_paths=2)
        return [tf.sparse.to_dense(path, -1) for path in greedy + paths], costs, scores

    return decode(logits)


if __name__ == "__main__":
    case.main()
