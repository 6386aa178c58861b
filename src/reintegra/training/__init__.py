"""Networks, data and recipes. This package needs PyTorch; restoring does not."""
