"""A tablet: cameras on the bezel of a screen that is held in front of the face."""
