"""From an input to a `Result`: the input, the output folder, progress and `ll.run`."""
