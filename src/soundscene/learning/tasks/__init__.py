"""What differs between training a classifier and a detector, each as one object."""
