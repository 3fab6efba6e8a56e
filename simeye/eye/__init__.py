"""The eye-region model: anatomy, a population of wearers, and what they do frame by frame."""
