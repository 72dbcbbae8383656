"""Models and outputs as files: model.npz, outputs.npz and long tables."""
