"""Finding and cropping the eyes in a front camera's frames, for readers and estimators alike."""
