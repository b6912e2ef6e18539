"""python saxpy.py saxpy.ptx"""

import sys

import kernspect
import numpy as np

saxpy = kernspect.open(sys.argv[1])["saxpy"]
x = np.array([1, 2, 3, 4], np.float32)
y = np.zeros_like(x)
saxpy(len(x), 2.5, x, y, grid=1, block=32)
print(*(f"{value:g}" for value in y))
