"""What the tasks do, inside a worker. The parent never imports these modules."""
