"""What is measured of the outputs: AUC, sureness, calibration and decisions."""
