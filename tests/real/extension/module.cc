#include <ATen/cuda/CUDAContext.h>
#include <Python.h>

#include <iostream>

void double_all(float* values, cudaStream_t stream);

static PyObject* run(PyObject*, PyObject* address) {
  std::cout << "doubling" << std::endl;
  double_all(static_cast<float*>(PyLong_AsVoidPtr(address)), at::cuda::getCurrentCUDAStream());
  Py_RETURN_NONE;
}

static PyMethodDef methods[] = {{"run", run, METH_O, ""}, {}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "doubler", "", -1, methods};

PyMODINIT_FUNC PyInit_doubler() { return PyModule_Create(&definition); }
