"""What is measured in one image: superpixels and words."""
