"""A small extension that includes what real ones do: ATen's CUDA context, and CUB."""

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="doubler",
    version="1.0",
    ext_modules=[CUDAExtension("doubler", ["module.cc", "kernel.cu"])],
    cmdclass={"build_ext": BuildExtension},
)
