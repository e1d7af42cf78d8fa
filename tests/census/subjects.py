"""The packages of the census: what each one's page says to install, and a program of its users'."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Subject:
    specs: str
    program: str
    python: str = "3.12"
    from_source: str = ""  # The distributions of which PyPI has no wheel.
    library_path: str = ""  # What its page says to put in LD_LIBRARY_PATH, under site-packages.
    limit: str = ""  # How it ends on the stand-in, where that hides whether a real driver would do.


def on_torch(specs, program, **rest):
    """The program ends on the GPU, as theirs do once a model has been downloaded."""
    return Subject(specs, f"import torch\n{program}\ntorch.ones(2, device='cuda')", **rest)


SAMPLES = "import numpy as np\nx = np.random.rand(40, 4).astype('float32')\ny = np.arange(40) % 2\n"

SUBJECTS = {
    "warp": Subject(
        "warp-lang",
        "import warp as wp\nwp.init()\nwp.zeros(4, device='cuda')",
        limit="Failed to allocate",
    ),
    "xgboost": Subject(
        "xgboost",
        SAMPLES + "import xgboost as xgb\n"
        "import warnings\nseen = []\nwarnings.showwarning = lambda text, *_: seen.append(text)\n"
        "xgb.train({'device': 'cuda'}, xgb.DMatrix(x, y), 1)\nassert not seen, seen",
        limit="No visible GPU",
    ),
    "catboost": Subject(
        "catboost",
        SAMPLES + "from catboost import CatBoostClassifier\n"
        "CatBoostClassifier(iterations=2, task_type='GPU').fit(x, y)",
    ),
    "faiss": Subject(
        "faiss-gpu-cu12", "import faiss\nfaiss.GpuIndexFlatL2(faiss.StandardGpuResources(), 4)"
    ),
    "taichi": Subject(
        "taichi",
        "import taichi as ti\nti.init(arch=ti.cuda, enable_fallback=False)",
        limit="is not supported",
    ),
    "mitsuba": Subject(
        "mitsuba",
        "import mitsuba as mi\nmi.set_variant('cuda_ad_rgb')",
        limit="hasn't been initialized",
    ),
    "cupy": Subject(
        "cupy-cuda13x[ctk] scipy", "import cupy, cupyx.scipy.sparse.linalg\ncupy.arange(4).sum()"
    ),
    "numba-cuda": Subject("numba-cuda[cu13]", "from numba import cuda\ncuda.device_array(4)"),
    "cuda-core": Subject(
        "cuda-core[cu13]",
        "from cuda.core import Device\nDevice().set_current()",
        limit="device_id must be",
    ),
    "nvmath": Subject(
        "nvmath-python[cu13]",
        SAMPLES + "import nvmath\nnvmath.fft.rfft(x, execution='cuda')",
        limit="an integer is required",
    ),
    "cudf": Subject("cudf-cu13", "import cudf\ncudf.Series([1, 2]).sum()"),
    "cuml": Subject("cuml-cu13", SAMPLES + "from cuml.cluster import KMeans\nKMeans().fit(x)"),
    "rmm": Subject("rmm-cu13", "import rmm\nrmm.DeviceBuffer(size=16)"),
    "cvcuda": Subject("cvcuda-cu12", "import cvcuda\ncvcuda.Stream()"),
    "pynvvideocodec": Subject(
        "pynvvideocodec",
        "import PyNvVideoCodec as nvc\nnvc.GetDecoderCaps()",
        limit="libnvidia-encode",
    ),
    "onnxruntime": Subject(
        "onnxruntime-gpu[cuda,cudnn]",
        "import onnxruntime as ort\nfrom onnxruntime.datasets import get_example\n"
        "ort.preload_dlls()\n"
        "session = ort.InferenceSession(get_example('sigmoid.onnx'), enable_fallback=0,\n"
        "                               providers=['CUDAExecutionProvider'])\n"
        "assert len(session.get_providers()) > 1",
    ),
    "ctranslate2": Subject(
        "ctranslate2 nvidia-cublas-cu12 nvidia-cudnn-cu12",
        "import ctranslate2\nctranslate2.get_supported_compute_types('cuda')",
        library_path="nvidia/cublas/lib nvidia/cudnn/lib",
    ),
    "paddle": Subject(
        "paddlepaddle-gpu setuptools",
        "import paddle\nassert paddle.device.get_cudnn_version()\npaddle.set_device('gpu')",
    ),
    "mlx": Subject("mlx[cuda13]", "import mlx.core as mx\nmx.eval(mx.add(1, 2, stream=mx.gpu))"),
    "open3d": Subject(
        "open3d",
        "import open3d as o3d\no3d.core.Tensor([1], device=o3d.core.Device('CUDA:0'))",
    ),
    "openmm": Subject(
        "openmm[cuda13]",
        "import openmm as mm\nsystem = mm.System()\nsystem.addParticle(1)\n"
        "mm.Context(system, mm.VerletIntegrator(1), mm.Platform.getPlatformByName('CUDA'))",
        limit="popAsCurrent",
    ),
    "qiskit-aer": Subject(
        "qiskit-aer-gpu qiskit<2",
        "from qiskit import QuantumCircuit\nfrom qiskit_aer import AerSimulator\n"
        "circuit = QuantumCircuit(1)\ncircuit.measure_all()\n"
        "AerSimulator(device='GPU').run(circuit).result().get_counts()",
        limit="No CUDA device",
    ),
    "mujoco-warp": Subject(
        "mujoco-warp",
        "import mujoco, mujoco_warp as mjw, warp as wp\nwp.set_device('cuda')\n"
        "mjw.put_model(mujoco.MjModel.from_xml_string('<mujoco/>'))",
        limit="Failed to allocate",
    ),
    "opencv": on_torch("torch opencv-python", "import cv2"),
    "jax": Subject("jax[cuda13]", "import jax\njax.devices('gpu')"),
    "flax": Subject(
        "jax[cuda13] flax optax", "import jax, optax\nfrom flax import nnx\njax.devices('gpu')"
    ),
    "tensorflow": Subject(
        "tensorflow[and-cuda]",
        "import tensorflow as tf\ntf.config.list_physical_devices('GPU')[0]",
    ),
    "torchvision": on_torch("torch torchvision", "from torchvision.ops import nms"),
    "torchaudio": on_torch("torch torchaudio", "import torchaudio.functional"),
    "torchcodec": on_torch(
        "torch torchcodec", "from torchcodec.decoders import VideoDecoder\nVideoDecoder('a.mp4')"
    ),
    "transformers": on_torch(
        "transformers[torch]", "from transformers import AutoModelForCausalLM, Trainer"
    ),
    "peft": on_torch("peft trl", "from peft import LoraConfig\nfrom trl import SFTTrainer"),
    "diffusers": on_torch(
        "diffusers[torch] transformers", "from diffusers import DiffusionPipeline"
    ),
    "sentence-transformers": on_torch(
        "sentence-transformers", "from sentence_transformers import SentenceTransformer"
    ),
    "lightning": on_torch("lightning", "import lightning as L\nL.LightningModule()"),
    "ultralytics": on_torch("ultralytics", "from ultralytics import YOLO"),
    "bitsandbytes": on_torch("bitsandbytes", "import bitsandbytes as bnb\nbnb.nn.Linear4bit(4, 4)"),
    "xformers": on_torch("xformers", "from xformers.ops import memory_efficient_attention"),
    "torchao": on_torch("torch torchao numpy", "from torchao.quantization import quantize_"),
    "liger": on_torch("liger-kernel", "from liger_kernel.transformers import LigerRMSNorm"),
    "spconv": on_torch("torch spconv-cu126", "import spconv.pytorch as spconv"),
    "tilelang": on_torch("tilelang", "import tilelang, tilelang.language as T"),
    "flashinfer": on_torch(
        "flashinfer-python",
        "import os\nos.environ['FLASHINFER_CUDA_ARCH_LIST'] = '8.0'\n"
        "import flashinfer\nflashinfer.sampling.get_sampling_module()",
    ),
    "deepspeed": Subject(
        "torch deepspeed",
        "import os\nos.environ['DS_ACCELERATOR'] = 'cuda'\n"
        "import torch, deepspeed\nfrom deepspeed.ops.adam import FusedAdam\n"
        "FusedAdam([torch.nn.Parameter(torch.zeros(1))])",
        from_source="deepspeed",
    ),
    "vllm": on_torch("vllm", "from vllm import LLM, SamplingParams"),
    "sglang": on_torch("sglang", "from sglang.srt.entrypoints.engine import Engine"),
}

# The second batch, which docs/figures.md also scores as it was first met.
SUBJECTS |= {
    "gpu4pyscf": Subject(
        "gpu4pyscf-cuda12x cutensor-cu12",
        "import pyscf\nfrom gpu4pyscf.scf import RHF\nRHF(pyscf.M(atom='He')).kernel()",
        from_source="geometric",
    ),
    "pennylane": Subject(
        "pennylane pennylane-lightning-gpu",
        "import pennylane as qml, pennylane_lightning.lightning_gpu\n"
        "qml.device('lightning.gpu', wires=2).c_dtype",
    ),
    "cucim": Subject(
        "cucim-cu13",
        "import cupy\nfrom cucim.skimage.filters import gaussian\ngaussian(cupy.ones((4, 4)))",
    ),
    "cuvs": Subject(
        "cuvs-cu13",
        "from cuvs.common import Resources\nfrom cuvs.neighbors import cagra\nResources().sync()",
    ),
    "nvimgcodec": Subject(
        "nvidia-nvimgcodec-cu12[all]",
        "from nvidia import nvimgcodec\nnvimgcodec.Decoder(device_id=0)",
        limit="Could not create decoder",
    ),
    "implicit": Subject(
        "implicit[gpu]", "import implicit.gpu\nimplicit.gpu.als.AlternatingLeastSquares()"
    ),
    "gpt4all": Subject(
        "gpt4all[cuda]",
        "from gpt4all import GPT4All\nGPT4All.list_gpus()",
        limit="Unable to retrieve",
    ),
    "faster-whisper": Subject(
        "faster-whisper nvidia-cublas-cu12 nvidia-cudnn-cu12",
        "import faster_whisper, ctranslate2\nctranslate2.get_supported_compute_types('cuda')",
        library_path="nvidia/cublas/lib nvidia/cudnn/lib",
    ),
    "newton": Subject(
        "newton",
        "import newton\nnewton.ModelBuilder().finalize(device='cuda')",
        limit="Failed to allocate",
    ),
    "transformer-engine": Subject("transformer-engine", "import transformer_engine"),
    "genesis": on_torch("torch genesis-world", "import genesis as gs"),
    "torch-geometric": on_torch("torch torch_geometric", "from torch_geometric.nn import GCNConv"),
    "gsplat": on_torch("gsplat", "from gsplat import rasterization"),
    "cuequivariance": on_torch(
        "cuequivariance-torch cuequivariance-ops-torch-cu13 torch",
        "import cuequivariance_ops_torch",
    ),
    "monai": on_torch("monai", "from monai.networks.nets import UNet"),
}
