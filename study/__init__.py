"""Find out when Noisy-target Training works."""
