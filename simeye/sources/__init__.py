"""Where Datasets come from: the simulator, UnityEyes imports and real captures."""
