"""Linear solves, the Model, and running it forward."""
