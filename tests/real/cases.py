"""Every real case. Each states what gpuwhy must find and what the real program must do."""

from conda_cases import CONDA_CASES
from other_framework_cases import OTHER_FRAMEWORKS
from stack_cases import STACK_CASES
from start_up_cases import START_UP_CASES

CASES = START_UP_CASES + STACK_CASES + OTHER_FRAMEWORKS + CONDA_CASES
