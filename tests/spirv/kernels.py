"""Runs the kernels of corpus/sources/spirv/handles.cl, and knows what they have to compute."""

import numpy as np

from tests.spirv.tools import SAMPLER, image, launch


def check_images(spirv, runtime="pocl"):
    pixels = np.arange(1, 17, dtype=np.int32).reshape(1, 4, 4)
    arguments = image(pixels), image(np.zeros_like(pixels)), image(pixels), SAMPLER
    _, written, _ = launch(spirv, "images", *arguments, size=(4,), runtime=runtime)
    row = pixels[0]
    clamped, bordered = row[[1, 2, 3, 3]], np.vstack([row[1:], np.zeros(4, np.int32)])
    assert written[0].tolist() == (row + 10 * clamped + 100 * bordered + 4).tolist()


def check_copies(spirv, runtime="pocl"):
    numbers = np.arange(1, 9, dtype=np.int32)
    arguments = numbers, np.zeros(4, np.int32)
    _, copied = launch(spirv, "copies", *arguments, size=(4,), group=(4,), runtime=runtime)
    assert copied.tolist() == (numbers[:4] + 10 * numbers[::2]).tolist()


def check_atomics(spirv, runtime="pocl"):
    (numbers,) = launch(spirv, "atomics", np.int32([1, 2, 7, 16]), size=(4,), runtime=runtime)
    assert numbers.tolist() == [7, 9, 9, 31]
