"""What MindSpore offers as experimental."""

from primir.experimental import optim as optim
