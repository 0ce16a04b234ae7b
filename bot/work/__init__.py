"""What runs tasks: the workers, and the learning and exploring that go on beside them."""
