"""Where messages come from and go to. Platforms translate; they decide nothing."""
