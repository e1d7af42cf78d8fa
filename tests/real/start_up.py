"""Runs inside an install: really starts a program, and writes down what the process has mapped.

Arguments: the file to write, the script to run or "", code to end with, and the modules to import.
"""

import contextlib
import ctypes
import importlib
import json
import os
import runpy
import sys
import traceback

RESULT, SCRIPT, AFTERWARDS, *IMPORTS = sys.argv[1:]
CAPABILITY = int(os.environ.get("STAND_IN_CAPABILITY", "89"))
truth = {"on_gpu": [], "pid": os.getpid()}


def note_mapped(phase):
    paths = []

    @ctypes.CFUNCTYPE(
        ctypes.c_int, ctypes.POINTER(ctypes.c_char_p), ctypes.c_size_t, ctypes.c_void_p
    )
    def visit(info, _size, _data):
        paths.append(os.path.realpath(os.fsdecode(info[1] or b"/")))
        return 0

    ctypes.CDLL(None).dl_iterate_phdr(visit, None)
    truth[phase] = paths
    with open(RESULT, "w") as result:
        json.dump(truth, result)


def examine_while_running(command):
    """With no variables, so that the examiner has only those that it reads from this process."""
    os.spawnve(os.P_WAIT, "/bin/sh", ["sh", "-c", command, "sh", str(os.getpid())], {})


def use_jax(jax):
    jax.random.PRNGKey(0).block_until_ready()
    return jax.default_backend() == "gpu"


def use_torch(torch):
    # No kernel can run on the stand-in, so this goes as far as torch's own checks.
    torch.cuda.get_device_capability = lambda *_: divmod(CAPABILITY, 10)
    torch.cuda.is_available()
    torch.cuda.device_count()
    torch.cuda.is_available, torch.cuda.device_count = lambda: True, lambda: 1
    torch.backends.cudnn.version()
    return torch.version.cuda is not None


def use_tensorflow(tensorflow):
    return bool(tensorflow.config.list_physical_devices("GPU"))


def use_cupy(cupy):
    return cupy.cuda.nvrtc.getVersion() >= (11, 0)


def use_onnxruntime(onnxruntime):
    # Opening a model would need a real GPU. This only loads the provider, as that would.
    if "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
        raise RuntimeError("CUDAExecutionProvider is not in available provider names")
    folder = os.path.join(onnxruntime.__path__[0], "capi")
    ctypes.CDLL(os.path.join(folder, "libonnxruntime_providers_shared.so"), ctypes.RTLD_GLOBAL)
    return bool(ctypes.CDLL(os.path.join(folder, "libonnxruntime_providers_cuda.so")))


def use_numba(cuda):
    def kernel(array):
        array[0] = 1

    types = sys.modules["numba"].types
    cuda.compile_ptx(kernel, (types.float32[:],), cc=divmod(CAPABILITY, 10))
    return cuda.is_available()


class OrderOfImports:
    def __init__(self):
        self.names = []

    def find_spec(self, name, *_):
        if name in USES and name not in self.names:
            self.names.append(name)


USES = {
    "jax": use_jax,
    "torch": use_torch,
    "tensorflow": use_tensorflow,
    "cupy": use_cupy,
    "onnxruntime": use_onnxruntime,
    "numba.cuda": use_numba,
}
order = OrderOfImports()
sys.meta_path.insert(0, order)
sys.path[0] = os.getcwd()


def name_in_reports(module):
    if module != "numba.cuda":
        return module
    return "numba_cuda" if "numba_cuda" in sys.modules[module].__file__ else "numba"


@contextlib.contextmanager
def noting_errors():
    try:
        yield
    except Exception:
        traceback.print_exc()
        truth["raised"] = True


with noting_errors():
    if SCRIPT:
        runpy.run_path(SCRIPT, run_name="__main__")
    for module in IMPORTS:
        importlib.import_module(module)
    note_mapped("import")
    # CTranslate2 imports torch, and never uses it.
    for framework in [] if "ctranslate2" in IMPORTS else list(order.names):
        with noting_errors():
            if framework in sys.modules and USES[framework](sys.modules[framework]):
                truth["on_gpu"].append(name_in_reports(framework))
note_mapped("first-use")
if "START_UP_EXAMINER" in os.environ:
    examine_while_running(os.environ["START_UP_EXAMINER"])
try:
    exec(AFTERWARDS)
except Exception:
    traceback.print_exc()
    sys.stderr.flush()
    os._exit(1)
sys.stderr.flush()
os._exit(0)
