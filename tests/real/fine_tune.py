"""The imports of a usual script for LoRA, which scripts/benchmark.py checks and runs."""

# ruff: noqa: F401
import torch
from datasets import load_dataset
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer, TrainingArguments
from trl import SFTConfig, SFTTrainer
