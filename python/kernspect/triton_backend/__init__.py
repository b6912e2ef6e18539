"""Runs Triton's kernels on the CPU device, through Triton's own compiler for NVIDIA's GPUs.

A backend of Triton's is a compiler and a driver. Our driver says that the GPU is NVIDIA's, and our compiler
accepts nothing, so NVIDIA's compiler makes the very PTX that the GPU would get. Our launcher then runs that.

Every `import triton` imports `compiler` and `driver`, whether or not this backend is chosen. So those two
import nothing more of ours until the driver is made.
"""
