"""A recorded take under review: masks that follow the operator's corrections. `review.py` is the front."""
