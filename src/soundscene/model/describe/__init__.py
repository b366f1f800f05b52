"""From a clip to rows of descriptors: windows, front ends and their views."""
