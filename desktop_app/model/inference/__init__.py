"""Node classification: infer unknown labels from the network, known labels and node columns."""
