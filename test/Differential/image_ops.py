"""Draws for the ops on images and volumes."""

import numpy as np
import tensorflow as tf
from draw import ANY, INDICES, REALS, WIDE_FLOATS, draws, raw

PIXELS = [*WIDE_FLOATS, tf.float16, tf.uint8, tf.int32]
KERNELS = ["lanczos1", "lanczos3", "lanczos5", "gaussian", "box", "triangle", "keyscubic", "mitchellcubic"]


def image_shape(d, rank=2, low=1):
    return [d.between(1, 2), *(d.between(low, 8 if rank == 2 else 5) for _ in range(rank)), d.between(1, 3)]


def new_size(d):
    return [0 if d.chance(0.02) else d.between(1, 13) for _ in range(2)]


def spatial(d, high, rank=2):
    return [1, *(d.between(1, high) for _ in range(rank)), 1]


def sliding(d, rank=2):
    """With SAME, TensorFlow misplaces a 3-D window whose stride exceeds it by 2 or more."""
    padding = d.pick(["SAME", "VALID"])
    return {"strides": spatial(d, 2 if (rank, padding) == (3, "SAME") else 3, rank), "padding": padding}


def with_ties(d, shape, dtype):
    return d.operand(np.round(d.values(shape, dtype)), dtype)


def alignment(d):
    return d.pick([{}, {"align_corners": True}, {"half_pixel_centers": True}])


def single(result):
    """For kernels that compute in single precision whatever their dtype."""
    return tf.cast(result, tf.float32) if result.dtype == tf.float64 else result


@draws("ResizeArea", "ResizeBicubic", "ResizeBilinear", "ResizeNearestNeighbor")
def resize(d, op):
    flags = {"align_corners": d.chance()} if d.op_name == "ResizeArea" else alignment(d)
    return op(images=d.tensor(image_shape(d), d.pick(PIXELS)), size=d.sizes(new_size(d), tf.int32), **flags)


@draws("ResizeBicubicGrad", "ResizeBilinearGrad", "ResizeNearestNeighborGrad")
def resize_grad(d, op):
    shape, dtype = image_shape(d), d.pick(WIDE_FLOATS)
    resized = [shape[0], d.between(1, 13), d.between(1, 13), shape[3]]
    if d.op_name == "ResizeNearestNeighborGrad":
        return op(
            grads=d.tensor(resized, d.pick([dtype, tf.int32])), size=d.sizes(shape[1:3], tf.int32), **alignment(d)
        )
    return single(op(grads=d.tensor(resized, tf.float32), original_image=d.tensor(shape, dtype), **alignment(d)))


@draws("ScaleAndTranslate", "ScaleAndTranslateGrad")
def scale_and_translate(d, op):
    shape, size = image_shape(d), [d.between(1, 13), d.between(1, 13)]
    scale = np.divide(size, shape[1:3]) if d.chance() else d.rng.uniform(0.2, 3, 2)
    flags = {
        "scale": d.operand(scale, tf.float32, constant=0.5),
        "translation": d.operand(d.values([2], tf.float32) * d.chance(), tf.float32, constant=0.5),
        "kernel_type": d.pick(KERNELS),
        "antialias": d.chance(),
    }
    if d.op_name == "ScaleAndTranslate":
        return op(images=d.tensor(shape, d.pick(PIXELS)), size=d.sizes(size, tf.int32), **flags)
    gradient = d.tensor([shape[0], *size, shape[3]], tf.float32)
    return op(grads=gradient, original_image=d.tensor(shape, tf.float32), **flags)


@draws("CropAndResize", "CropAndResizeGradBoxes", "CropAndResizeGradImage")
def crop_and_resize(d, op):
    shape, count, size = image_shape(d), d.size(), [d.between(1, 5), d.between(1, 5)]
    boxes = {
        "boxes": d.operand(np.round(d.rng.uniform(-0.2, 1.2, [count, 4]), d.pick([0, 1, 3])), tf.float32),
        "box_ind": d.indices([count], shape[0], tf.int32),
    }
    method = d.pick(["bilinear", "nearest"])
    if d.op_name == "CropAndResize":
        image, size = d.tensor(shape, d.pick(PIXELS)), d.sizes(size, tf.int32)
        return op(image=image, crop_size=size, method=method, extrapolation_value=d.pick([0.0, 7.0]), **boxes)
    gradient = d.tensor([count, *size, shape[3]], tf.float32)
    if d.op_name == "CropAndResizeGradBoxes":
        return op(grads=gradient, image=d.tensor(shape, d.pick(PIXELS)), **boxes)
    return single(
        op(grads=gradient, image_size=d.sizes(shape, tf.int32), T=d.pick(WIDE_FLOATS), method=method, **boxes)
    )


@draws("ImageProjectiveTransformV2", "ImageProjectiveTransformV3")
def transform(d, op):
    shape = image_shape(d)
    transforms = d.values([d.pick([1, shape[0]]), 8], tf.float32) * [1, 1, 3, 1, 1, 3, 0.05, 0.05]
    flags = {"fill_value": d.operand(d.pick([0, 5]), tf.float32)} if d.op_name.endswith("V3") else {}
    result = op(
        images=d.tensor(shape, d.pick(PIXELS)),
        transforms=d.operand(transforms, tf.float32),
        output_shape=d.sizes(new_size(d), tf.int32),
        interpolation=d.pick(["BILINEAR", "NEAREST"]),
        fill_mode=d.pick(["CONSTANT", "NEAREST", "REFLECT", "WRAP"]),
        **flags,
    )
    return single(result)


@draws("Conv3D", "Conv3DBackpropFilterV2", "Conv3DBackpropInputV2")
def convolution(d, op):
    image, dtype, flags = image_shape(d, 3, low=3), d.pick(WIDE_FLOATS), sliding(d, 3)
    kernel = [*spatial(d, 3, 3)[1:4], image[4], d.size(empty=False)]
    if d.op_name == "Conv3D":
        return op(input=d.tensor(image, dtype), filter=d.tensor(kernel, dtype), **flags)
    gradient = d.tensor(raw.Conv3D(input=tf.zeros(image), filter=tf.zeros(kernel), **flags).shape.as_list(), dtype)
    if d.op_name == "Conv3DBackpropInputV2":
        return op(input_sizes=d.sizes(image), filter=d.tensor(kernel, dtype), out_backprop=gradient, **flags)
    return op(input=d.tensor(image, dtype), filter_sizes=d.sizes(kernel, tf.int32), out_backprop=gradient, **flags)


@draws("Conv")
def generic_convolution(d, op):
    rank, dtype, batch = d.between(2, 3), d.pick(WIDE_FLOATS), d.shape(0, 2, empty=False)
    image = image_shape(d, rank, low=3)[1:]
    kernel = [*spatial(d, 3, rank)[1:-1], image[-1], d.size(empty=False)]
    return op(
        input=d.tensor(batch + image, dtype), filter=d.tensor(kernel, dtype), batch_dims=len(batch), **sliding(d, rank)
    )


@draws("AvgPool3D", "AvgPool3DGrad", "MaxPool3D", "MaxPool3DGrad", "MaxPool3DGradGrad")
@draws("MaxPoolGradGrad", "MaxPoolGradGradV2", "MaxPoolGradV2", "MaxPoolV2")
def pool(d, op):
    rank = 3 if "3D" in d.op_name else 2
    shape, dtype = image_shape(d, rank, low=3), tf.float32 if rank == 3 else d.pick(WIDE_FLOATS)
    flags = {"ksize": spatial(d, 3, rank), **sliding(d, rank)}
    image = with_ties(d, shape, dtype)
    maximum = raw.MaxPool3D if rank == 3 else raw.MaxPool
    pooled, pooled_shape = maximum(input=image, **flags), maximum(input=tf.zeros(shape), **flags).shape.as_list()
    if d.op_name.endswith("V2"):
        flags |= {name: d.sizes(flags[name], tf.int32) for name in ("ksize", "strides")}
    if "Grad" not in d.op_name:
        return op(input=image, **flags)
    gradient = d.tensor(shape if "GradGrad" in d.op_name else pooled_shape, dtype)
    if d.op_name == "AvgPool3DGrad":
        return op(orig_input_shape=d.sizes(shape, tf.int32), grad=gradient, **flags)
    return op(orig_input=image, orig_output=pooled, grad=gradient, **flags)


@draws("MaxPoolGradWithArgmax", "MaxPoolWithArgmax")
def pool_with_argmax(d, op):
    shape, dtype = image_shape(d, low=3), d.pick([*WIDE_FLOATS, tf.int32])
    flags = {"ksize": spatial(d, 3), "include_batch_in_index": d.chance(), **sliding(d)}
    image = with_ties(d, shape, dtype)
    pooled, argmax = raw.MaxPoolWithArgmax(input=image, **flags)
    if d.op_name == "MaxPoolWithArgmax":
        return pooled, argmax
    gradient = d.tensor(raw.MaxPoolWithArgmax(input=tf.zeros(shape), **flags)[0].shape.as_list(), dtype)
    return op(input=image, grad=gradient, argmax=argmax, **flags)


@draws("ExtractImagePatches", "ExtractVolumePatches")
def patches(d, op):
    if d.op_name == "ExtractVolumePatches":
        return op(input=d.tensor(image_shape(d, 3, low=2), d.pick(REALS)), ksizes=spatial(d, 2, 3), **sliding(d, 3))
    image = d.tensor(image_shape(d, low=5), d.pick(ANY))
    return op(images=image, ksizes=spatial(d, 3), rates=spatial(d, 2), **sliding(d))


@draws("Dilation2D", "Dilation2DBackpropFilter", "Dilation2DBackpropInput")
def dilation(d, op):
    shape, dtype = image_shape(d, low=5), d.pick([*WIDE_FLOATS, tf.int32])
    kernel, flags = [d.between(1, 3), d.between(1, 3), shape[3]], {"rates": spatial(d, 2), **sliding(d)}
    if d.op_name != "Dilation2D":
        output = raw.Dilation2D(input=tf.zeros(shape), filter=tf.zeros(kernel), **flags)
        flags["out_backprop"] = d.tensor(output.shape.as_list(), dtype)
    return op(input=with_ties(d, shape, dtype), filter=with_ties(d, kernel, dtype), **flags)


@draws("BatchToSpace", "DepthToSpace", "SpaceToBatch", "SpaceToDepth")
def blocks(d, op):
    block, shape, dtype = d.between(2, 3), np.array(d.shape(4, 4, empty=False)).clip(1, 3), d.pick(ANY)
    margins = d.rng.integers(0, 2, [2, 2])
    if d.op_name.startswith("Space"):
        shape[1:3] *= block
    else:
        shape[0 if d.op_name == "BatchToSpace" else 3] *= block * block
    flags = {}
    if d.op_name == "SpaceToBatch":
        shape[1:3] -= margins.sum(1)
        flags["paddings"] = d.sizes(margins)
    elif d.op_name == "BatchToSpace":
        flags["crops"] = d.sizes(margins)
    return op(input=d.tensor((shape + d.chance(0.05)).tolist(), dtype), block_size=block, **flags)


@draws("MirrorPadGrad")
def mirror_pad_grad(d, op):
    shape, mode = d.shape(1, 3, empty=False), d.pick(["REFLECT", "SYMMETRIC"])
    margins = [[d.between(0, min(size - (mode == "REFLECT"), 3)) + d.chance(0.03) for _ in "ab"] for size in shape]
    gradient = d.tensor((shape + np.sum(margins, 1)).tolist(), d.pick([*WIDE_FLOATS, *INDICES, tf.complex64]))
    return op(input=gradient, paddings=d.sizes(margins), mode=mode)


def colours(d, shape, dtype):
    """Rounding makes greys, and channels that tie."""
    return d.operand(np.round(d.rng.random([*shape, 3]), d.pick([0, 1, 3])), dtype)


@draws("HSVToRGB", "RGBToHSV")
def colour_space(d, op):
    return op(images=colours(d, d.shape(0, 3), d.pick(WIDE_FLOATS)))


@draws("AdjustContrastv2", "AdjustHue", "AdjustSaturation")
def adjust(d, op):
    name = {"AdjustContrastv2": "contrast_factor", "AdjustHue": "delta", "AdjustSaturation": "scale"}[d.op_name]
    return op(images=colours(d, d.shape(2, 4, empty=False), tf.float32), **{name: d.tensor([], tf.float32)})


def fraction(d, low=0.0):
    return d.operand(1.5 if d.chance(0.04) else d.rng.uniform(low, 0.6), tf.float32, constant=0.5)


@draws("NonMaxSuppression", "NonMaxSuppressionV2", "NonMaxSuppressionV3", "NonMaxSuppressionV4")
@draws("NonMaxSuppressionV5", "NonMaxSuppressionWithOverlaps")
def suppression(d, op):
    count, version = d.pick([0, 1, 5, 12, 12, 40, 40]), d.op_name.removeprefix("NonMaxSuppression")
    flags = {
        "scores": d.operand(np.round(d.rng.random(count), d.pick([1, 4])), tf.float32),
        "max_output_size": d.sizes(d.pick([0, 3, 8, 8, 50, 50]), tf.int32),
    }
    if version not in ("", "V2"):
        flags["score_threshold"] = fraction(d, -0.5)
    if version == "WithOverlaps":
        return op(
            overlaps=d.operand(d.rng.random([count, count]) ** 4, tf.float32), overlap_threshold=fraction(d), **flags
        )
    if version in ("V4", "V5"):
        flags["pad_to_max_output_size"] = d.chance()
    if version == "V5":
        flags["soft_nms_sigma"] = d.operand(d.pick([0, 0.1, 0.5]), tf.float32, constant=0.5)
    boxes = d.operand(d.rng.random([count, 4]), tf.float32)
    return op(boxes=boxes, iou_threshold=fraction(d) if version else 0.3, **flags)


@draws("CombinedNonMaxSuppression")
def combined_suppression(d, op):
    images, count, classes = d.between(1, 3), d.pick([1, 6, 20]), d.between(1, 4)
    return op(
        boxes=d.operand(d.rng.uniform(-0.2, 1.2, [images, count, d.pick([1, classes]), 4]), tf.float32),
        scores=d.operand(d.rng.random([images, count, classes]), tf.float32),
        max_output_size_per_class=d.sizes(d.between(1, 8), tf.int32),
        max_total_size=d.sizes(d.between(1, 20), tf.int32),
        iou_threshold=fraction(d),
        score_threshold=fraction(d, -0.5),
        pad_per_class=d.chance(),
        clip_boxes=d.chance(),
    )
