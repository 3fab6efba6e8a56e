"""Work with built prototypes: recording, sensor fitting, saved models and validation."""
