"""From a layout and States to radiance, and from radiance to what a sensor reads."""
