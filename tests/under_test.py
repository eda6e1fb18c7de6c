"""The device that tests run on: the CPU, or with LANEWISE_DEVICES=nvidia the first NVIDIA GPU."""

import os

IS_GPU = os.environ.get("LANEWISE_DEVICES") == "nvidia"
SUB_GROUP_SIZE = 32 if IS_GPU else 16
